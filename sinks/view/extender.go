package view

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"

	"loadcast/internal/ranking"
)

const (
	// maxBodyBytes has room for the whole Node objects of a few thousand nodes, which a scheduler sends unless it
	// is told nodeCacheCapable.
	maxBodyBytes = 32 << 20
	// durationAnnotation is how a pod says how long it will run.
	durationAnnotation = "loadcast/duration"
	// byAnnotation is how it chooses between the mean and the peak.
	byAnnotation = "loadcast/by"

	bestScore, unknownScore = 10, 5
	// minSpread is the least difference in share of capacity that spans all the scores. Without it, nodes that are
	// nearly equal would get both 10 and 0.
	minSpread = 0.2
)

// extenderArgs is what loadcast uses of kube-scheduler's ExtenderArgs.
type extenderArgs struct {
	Pod   podArgs
	Nodes *struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	NodeNames []string
}

type hostPriority struct {
	Host  string
	Score int
}

// prioritize scores the nodes on which a pod fits. The scheduler never says which node it chose, so the pod is
// taken to land on the one that scores best, and only one does.
func (v *View) prioritize(q *query) (any, error) {
	var args extenderArgs
	if err := json.NewDecoder(q.request.Body).Decode(&args); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return nil, fail(http.StatusRequestEntityTooLarge, "the body is over %d bytes; set nodeCacheCapable: true", maxBodyBytes)
		}
		return nil, fail(http.StatusBadRequest, "the body is not the JSON of ExtenderArgs: %v", err)
	}
	scores := args.nodes()
	work, err := v.podJob(&args.Pod, q.request.URL.Query().Get("by"))
	if err != nil {
		return nil, err
	}
	uid := args.Pod.Metadata.UID
	uid = strings.Clone(uid[:min(len(uid), 64)])

	v.config.Refresh(nil)
	v.placing.Lock()
	defer v.placing.Unlock()
	v.claims.withdraw(uid)
	known := 0
	v.read(func(c *cluster) {
		m := v.ranker(c, work)
		hosts, positions, short := m.offered(scores)
		gpus := args.Pod.gpus()
		if gpus > 0 {
			m.addGPUHosts(hosts)
		}
		if len(m.candidates) == 0 {
			m.addHosts(hosts)
		}
		if slices.ContainsFunc(m.candidates, func(o candidate) bool { return !o.unsized }) {
			m.candidates = slices.DeleteFunc(m.candidates, func(o candidate) bool { return o.unsized })
		}
		if known = len(m.candidates) + short; len(m.candidates) == 0 {
			return
		}
		// A full node yields to an unknown one. Otherwise the best of a few known nodes would get every pod.
		yields := func(o *candidate) bool { return o.cost >= 1 && !o.unsized && known < len(scores) }
		best, spread := m.extremes()
		if !yields(best) {
			// A pod that asks for no processor counts as one.
			for _, claimed := range m.claimsOf(best, cmp.Or(args.Pod.request("cpu"), 1), gpus) {
				claimed.job = uid
				v.claims.add(claimed)
			}
		}
		// The candidates are in the order of the hosts, less those that are unknown.
		for i, candidates := 0, m.candidates; len(candidates) > 0; i++ {
			if o := &candidates[0]; o.host == hosts[i] {
				score := o.score(best, spread)
				if yields(o) {
					score = score * (unknownScore - 1) / bestScore
				}
				// A node with enough memory stays ahead of those without.
				scores[positions[i]].Score, candidates = max(score, min(short, 1)), candidates[1:]
			}
		}
	})
	if known == 0 && len(scores) > 0 {
		v.logUnknownNodes.Do(func() {
			v.config.Log.Warn("no node that the scheduler offers has a fresh forecast; do node and host names match?", "node", scores[0].Host)
		})
	}
	return scores, nil
}

// offered returns the hosts of the nodes on offer, with their positions in scores. It leaves out the nodes that are
// known to be short of memory, gives them 0, and counts them. If all are, the one with the most free memory is kept.
func (m *ranker) offered(scores []hostPriority) (hosts []*host, positions []int, short int) {
	hosts, positions = make([]*host, 0, len(scores)), make([]int, 0, len(scores))
	roomiest, most := 0, math.Inf(-1)
	for i := range scores {
		h := m.node(scores[i].Host)
		if h == nil || h.group {
			continue
		}
		var room *ranking.Headroom
		if m.memory > 0 {
			room = m.memoryOf(h)
		}
		if room == nil || free(room) >= m.memory {
			hosts, positions = append(hosts, h), append(positions, i)
			continue
		}
		scores[i].Score, short = 0, short+1
		if left := room.Capacity - room.Peak - room.Claimed; left > most {
			roomiest, most = i, left
		}
	}
	if short > 0 && short == len(scores) {
		return []*host{m.node(scores[roomiest].Host)}, []int{roomiest}, short - 1
	}
	return hosts, positions, short
}

// podJob reads what a pod says of itself. The scheduler's own by is the default for its pods. An annotation that cannot
// be read is only logged, since a refusal would cost the pod all its scores.
func (v *View) podJob(pod *podArgs, by string) (job, error) {
	isOrder := func(text string) bool { return text == ranking.ByMean || text == ranking.ByPeak }
	if by = cmp.Or(by, ranking.ByMean); !isOrder(by) {
		return job{}, fail(http.StatusBadRequest, "by is %q; use mean or peak", by)
	}
	text := pod.Metadata.Annotations[durationAnnotation]
	duration, ok := parseDuration(text)
	if !ok && text != "" {
		v.logBadAnnotation.Do(func() {
			v.config.Log.Warn("a pod's "+durationAnnotation+" is not a length such as 90s or 48h", "value", text, "using", duration)
		})
	}
	if own := pod.Metadata.Annotations[byAnnotation]; isOrder(own) {
		by = own
	} else if own != "" {
		v.logBadAnnotation.Do(func() { v.config.Log.Warn("a pod's "+byAnnotation+" is not mean or peak", "value", own, "using", by) })
	}
	return job{duration: duration, risk: defaultRisk, byPeak: by == ranking.ByPeak, memory: pod.request("memory")}, nil
}

// extremes returns the best candidate, and how much higher a cost must be to score 0.
func (m *ranker) extremes() (best *candidate, spread float64) {
	best, spread = &m.candidates[m.best(1)[0]], minSpread
	for i := range m.candidates {
		spread = max(spread, m.candidates[i].cost-best.cost)
	}
	return best, spread
}

// score is 10 for the best candidate, and for the others falls from 9 to 0 with their cost.
func (o *candidate) score(best *candidate, spread float64) int {
	if o.host == best.host {
		return bestScore
	}
	return int(math.Round((bestScore - 1) * (1 - (o.cost-best.cost)/spread)))
}

// node finds a Kubernetes node's host, which collectors often name without the domain.
func (c *cluster) node(name string) *host {
	if h := c.host(name); h != nil {
		return h
	}
	short, _, _ := strings.Cut(name, ".")
	return c.host(short)
}

// nodes returns the nodes on offer, each with the score of an unknown one.
func (a *extenderArgs) nodes() []hostPriority {
	scores := make([]hostPriority, 0, len(a.NodeNames))
	for _, name := range a.NodeNames {
		scores = append(scores, hostPriority{name, unknownScore})
	}
	if a.Nodes != nil && a.NodeNames == nil {
		for _, node := range a.Nodes.Items {
			scores = append(scores, hostPriority{node.Metadata.Name, unknownScore})
		}
	}
	return scores
}
