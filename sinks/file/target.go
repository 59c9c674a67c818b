package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// ErrTarget marks an error in the choice of a [Target], as against a failure to write it.
var ErrTarget = errors.New("cannot write")

// Target says where a [Writer] or a [Document] writes.
type Target struct {
	// Path gives the format by its extension; a further .gz compresses it. The path "-" means CSV on Stdout.
	Path   string
	Stdout io.Writer
	// Keep names the files that must not be replaced, such as the run's inputs.
	Keep []string
	// Tags are added to every point of line protocol. Their form is key=value,key=value.
	Tags string
}

type format int

const (
	csvFormat format = iota
	jsonFormat
	arrowFileFormat
	arrowStreamFormat
	parquetFormat
	lineFormat
)

var extensions = map[string]format{
	".csv": csvFormat, ".jsonl": jsonFormat, ".ndjson": jsonFormat, ".arrow": arrowFileFormat,
	".feather": arrowFileFormat, ".arrows": arrowStreamFormat, ".parquet": parquetFormat, ".lp": lineFormat,
}

func (t Target) format() (format, error) {
	name := strings.TrimSuffix(strings.ToLower(t.Path), ".gz")
	if f, ok := extensions[filepath.Ext(name)]; ok {
		return f, nil
	}
	if t.Path == "-" || isDevice(t.Path) {
		return csvFormat, nil
	}
	return 0, fmt.Errorf("%w %s: the name must end in .csv (which spreadsheets open), .jsonl, .arrow, .arrows, .parquet or, "+
		"for one-step forecasts, .lp, with or without .gz; or be - for CSV on standard output", ErrTarget, t.Path)
}

// isDevice reports whether path is a pipe or a device, which can be written to but must not be replaced.
func isDevice(path string) bool {
	info, err := os.Stat(path)
	return path == "/dev/stdout" || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB) && infoA.Mode().IsRegular()
	}
	absA, _ := filepath.Abs(a)
	absB, _ := filepath.Abs(b)
	return absA == absB
}
