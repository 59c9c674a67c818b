package view

import (
	"cmp"
	"embed"
	"math"
	"net/http"
	"slices"
)

//go:embed dashboard
var dashboardFiles embed.FS

// contentPolicy lets the page load nothing but its own files, and run no script that a name might smuggle in.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// handleDashboard serves the page's files. They hold no data, and need no token: the page asks for it.
func handleDashboard(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		http.ServeFileFS(w, r, dashboardFiles, "dashboard/index.html")
	})
	mux.Handle("GET /dashboard/{file}", http.FileServerFS(dashboardFiles))
}

// dashboardRoutes returns the data of each of its pages. They are private to the dashboard, and change with it.
func (v *View) dashboardRoutes() map[string]route {
	return map[string]route{
		"GET /dashboard/overview": v.overview,
		"GET /dashboard/alerts":   v.alertsPage,
		"GET /dashboard/gpus":     v.gpusPage,
		"GET /dashboard/accuracy": v.accuracyPage,
		"GET /dashboard/host":     v.hostPage,
		"GET /dashboard/outlook":  v.outlook,
	}
}

const pageRows = 25

// listing is one page of a table.
type listing[Row any] struct {
	Total  int   `json:"total"`
	Offset int   `json:"offset"`
	Rows   []Row `json:"rows"`
}

func (q *query) offset() int { return int(q.integer("offset", 0, 0, 1e9)) }

// listPage describes the items from the offset on, or the last page of them if the list has become shorter.
func listPage[Item, Row any](items []Item, offset int, describe func(Item) Row) listing[Row] {
	offset = min(offset, max(len(items)-1, 0)/pageRows*pageRows)
	return listing[Row]{len(items), offset, firstRows(items[offset:], pageRows, describe)}
}

// firstRows describes at most limit items. The result is never nil, which JSON would show as null.
func firstRows[Item, Row any](items []Item, limit int, describe func(Item) Row) []Row {
	rows := make([]Row, min(len(items), limit))
	for i := range rows {
		rows[i] = describe(items[i])
	}
	return rows
}

// sortBy orders items by a key. Those without one go last in either direction, and equal ones keep their order.
func sortBy[Item any](items []Item, key func(Item) (value float64, known bool), descending bool) {
	type keyed struct {
		value float64
		place int
		item  Item
	}
	all := make([]keyed, len(items))
	for i, item := range items {
		value, known := key(item)
		if !known {
			value = math.Inf(1)
		} else if descending {
			value = -value
		}
		all[i] = keyed{value, i, item}
	}
	slices.SortFunc(all, func(a, b keyed) int { return cmp.Or(cmp.Compare(a.value, b.value), a.place-b.place) })
	for i := range all {
		items[i] = all[i].item
	}
}
