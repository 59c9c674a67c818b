//go:build services && interop

package test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const (
	releaseCommit = "9aac725"
	apidiff       = "golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f"
)

// TestTheReleasedInterfaceRemains compares the tree with the release, which it takes from the repository's history.
func TestTheReleasedInterfaceRemains(t *testing.T) {
	release := t.TempDir()
	in := func(folder, program string, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Stderr = folder, &stderr
		said, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v: %s", cmd, err, &stderr)
		}
		return string(said)
	}
	in("..", "git", "archive", "-o", filepath.Join(release, "source.tar"), releaseCommit)
	in(release, "tar", "xf", "source.tar")
	in(release, "go", "build", "./cmd/loadcast")

	must(t, os.RemoveAll(filepath.Join(release, "bench"))) // its packages are programs, which nothing can import
	in(release, "go", "run", apidiff, "-m", "-w", "api", "loadcast")
	// Asked to compare with the module by its name, apidiff would read the binary of that name that make build leaves.
	in("..", "go", "run", apidiff, "-m", "-w", filepath.Join(release, "present-api"), "loadcast")
	if breaks := in(release, "go", "run", apidiff, "-m", "-incompatible", "api", "present-api"); breaks != "" {
		t.Errorf("exported Go names have changed:\n%s", breaks)
	}

	flags := func(program string) set {
		found := set{}
		for _, command := range regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(in(".", program, "--help"), -1) {
			for _, flag := range regexp.MustCompile(`(?m)^ +((?:-\w, )?--[\w-]+)`).FindAllStringSubmatch(in(".", program, command[1], "--help"), -1) {
				for name := range strings.SplitSeq(flag[1], ", ") {
					found[command[1]+" "+name] = true
				}
			}
		}
		return found
	}
	requireSubset(t, "flag", flags(filepath.Join(release, "loadcast")), flags(binary(t)))
	requireSubset(t, "setting", settingKeys(t, release+"/docs/settings.md"), settingKeys(t, "../docs/reference/settings.md"))
	requireSubset(t, "part of the HTTP API", apiFacts(t, release), apiFacts(t, ".."))
}

type set = map[string]bool

func requireSubset(t *testing.T, what string, released, present set) {
	t.Helper()
	if len(released) < 50 {
		t.Errorf("found only %d of the release's %s", len(released), what)
	}
	for name := range released {
		if !present[name] {
			t.Errorf("a released %s is gone: %s", what, name)
		}
	}
}

// settingKeys reads the reference page, which is generated from the settings' own tags.
func settingKeys(t *testing.T, page string) set {
	text, err := os.ReadFile(page)
	must(t, err)
	keys := set{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z][^`]*)` \\|").FindAllSubmatch(text, -1) {
		keys[string(row[1])] = true
	}
	return keys
}

// apiFacts lists the routes, parameters and properties of openapi.yaml, to which the view's tests hold every answer.
func apiFacts(t *testing.T, tree string) set {
	text, err := os.ReadFile(tree + "/sinks/view/openapi.yaml")
	must(t, err)
	var specification any
	must(t, yaml.Unmarshal(text, &specification))
	return leaves("", specification)
}

// leaves returns the path and value of every scalar other than prose. The order of a list plays no part.
func leaves(path string, node any) set {
	found := set{}
	switch node := node.(type) {
	case map[string]any:
		for key, child := range node {
			if _, text := child.(string); !text || key != "description" && key != "summary" {
				maps.Copy(found, leaves(path+" "+key, child))
			}
		}
	case []any:
		for _, child := range node {
			maps.Copy(found, leaves(path, child))
		}
	default:
		found[fmt.Sprint(path, ": ", node)] = true
	}
	return found
}
