package config

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"loadcast/internal/schema"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/reference/settings.md")

const referenceMark = "<!-- Generated from the settings' struct tags: go test ./config -update -->\n"

func TestTheReferenceListsEverySetting(t *testing.T) {
	const path = "../docs/reference/settings.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(page), referenceMark)
	var want strings.Builder
	want.WriteString(introduction + referenceMark)
	for _, section := range (field{value: reflect.ValueOf(defaults()).Elem()}).children() {
		fmt.Fprintf(&want, "\n## %s\n\n| Key | Default | Allowed | Meaning |\n| --- | --- | --- | --- |\n", section.key)
		writeRows(t, &want, section)
	}
	if *update {
		if err := os.WriteFile(path, []byte(want.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if want.String() != string(page) {
		t.Error("docs/reference/settings.md is out of date; run go test ./config -update")
	}
}

func writeRows(t *testing.T, page *strings.Builder, f field) {
	row := func(value, allowed string) {
		if f.tag.Get("help") == "" {
			t.Errorf("%s has no help", f.key)
		}
		if value != "" {
			value = "`" + value + "`"
		}
		help := strings.NewReplacer("<", `\<`, "|", `\|`).Replace(f.tag.Get("help"))
		fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", f.key, value, strings.Replace(allowed, " with its unit (ms, s, m, h, d)", "", 1), help)
	}
	switch {
	case f.key == "models.gpu_util" || f.key == "models.disk" || f.key == "models.metric":
		fmt.Fprintf(page, "| `%s` | | | The same keys as `models.cpu`. |\n", f.key)
	case f.isSection():
		for _, child := range f.children() {
			writeRows(t, page, child)
		}
	case f.isSectionList():
		row("", "a list of entries with the keys below")
		writeRows(t, page, field{key: f.key + "[]", value: reflect.New(f.value.Type().Elem()).Elem()})
	case f.isMap():
		row("", "names with their text")
	case f.fromFile:
	case f.isSecret():
		row("", fmt.Sprintf("a secret: `%s` or `%s_file`", variable(f.key), f.name))
	default:
		row(spell(f.value), schema.Allowed(f.tag, f.value.Type()))
	}
}
