package file

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"loadcast/pipeline"
	"loadcast/sources/internal/fields"
	"loadcast/sources/internal/parse"
)

// profile restates the table of a known tool or data set in native columns. Its functions may be nil.
type profile struct {
	header  []string
	convert func(cells [][]byte) ([][]byte, error)
	// observe is told the time of each event, and finish then judges them all.
	observe func(time int64)
	finish  func() error
	err     error // why the table cannot be read

	// A wide table has a column for each series, and perhaps one for the host and one for the device (or else -1).
	wide         []wideColumn
	host, device int

	// record restates a row as a collector's record instead.
	record func(cells [][]byte) ([]byte, error)
	time   int // the column of the time, in a wide table or one of records
}

var profiles = []func(p *pass, header []string, first [][]byte) (profile, bool){
	nvidiaProfile, bitbrainsProfile, msrProfile, influxProfile, grafanaRowsProfile, perfmonProfile, wideProfile,
}

// find returns the index of the first heading that is spelled as one of the names, or -1. The names are tried in
// order, and have only small letters, digits and the percent sign.
func find(header []string, names ...string) int {
	for _, name := range names {
		if i := slices.IndexFunc(header, func(h string) bool { return bare(h) == name }); i >= 0 {
			return i
		}
	}
	return -1
}

func bare(heading string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '%' {
			return r
		}
		return -1
	}, strings.ToLower(heading))
}

// The time as nvidia-smi writes it.
var nvidiaTime = regexp.MustCompile(`^\d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d{3}$`)

// nvidiaProfile reads nvidia-smi --query-gpu --format=csv.
func nvidiaProfile(p *pass, header []string, first [][]byte) (profile, bool) {
	if find(header, "utilizationgpu%", "utilizationgpu") < 0 &&
		(find(header, "utilization", "utilization%") < 0 || !slices.ContainsFunc(first, nvidiaTime.Match)) {
		return profile{}, false
	}
	known, named := profile{header: slices.Clone(header)}, false
	for i, heading := range header {
		name, ok := fields.Lookup([]byte(heading))
		if ok && name.Field == fields.Host && i < len(first) && bytes.HasPrefix(first[i], []byte("[")) {
			known.header[i] = "" // most drivers know no host name
		}
		named = named || ok && (name.Field == fields.GPU || name.Field == fields.Device)
	}
	if mig := find(header, "migmodecurrent"); mig >= 0 {
		known.convert = func(cells [][]byte) ([][]byte, error) {
			if string(cells[mig]) == "Enabled" {
				return nil, pipeline.Refuse(pipeline.MissingValue, "the GPU is in MIG mode, in which nvidia-smi has no utilisation")
			}
			return cells, nil
		}
	}
	if i := find(header, "gpu", "index"); i >= 0 || !named {
		if i < 0 {
			i = find(header, "uuid", "pcibusid", "gpubusid", "serial", "gpuserial")
		}
		if i >= 0 {
			known.header[i] = "gpu"
		} else {
			assumeOneGPU(p, &known)
		}
	}
	return known, true
}

// assumeOneGPU names the GPU of a log that does not, and checks that there is just one. Several would show as
// bursts of rows a few milliseconds apart, with far longer gaps between the bursts.
func assumeOneGPU(p *pass, known *profile) {
	width, zero, refuseMIG := len(known.header), []byte("0"), known.convert
	known.header = append(known.header, "gpu")
	known.convert = func(cells [][]byte) ([][]byte, error) {
		if cells = append(cells[:width], zero); refuseMIG != nil {
			return refuseMIG(cells)
		}
		return cells, nil
	}
	var rows, bursts, last, lastGap int64
	known.observe = func(t int64) {
		gap := max(t-last, last-t)
		if rows++; rows > 2 && lastGap < int64(250*time.Millisecond) && gap > 10*lastGap {
			bursts++
		}
		last, lastGap = t, gap
	}
	known.finish = func() error {
		if bursts > 0 && 20*bursts >= rows {
			return errors.New("the rows come in bursts, as from several GPUs, but no column says which GPU; " +
				"add index to the query of nvidia-smi, or name that column gpu with --columns")
		}
		p.notice("no column names the GPU, so it is taken as 0")
		return nil
	}
}

// headerlessNvidia explains what a log made with noheader needs.
func headerlessNvidia(cells [][]byte) error {
	at := slices.IndexFunc(cells, nvidiaTime.Match)
	const cause = "this looks like nvidia-smi output without a header, which does not say what was queried; "
	share := slices.IndexFunc(cells, func(c []byte) bool { return bytes.HasSuffix(c, []byte("%")) })
	if share < 0 {
		return errors.New(cause + "give --columns the list that --query-gpu had")
	}
	guess := slices.Repeat([]string{"-"}, max(at, share)+1)
	guess[at], guess[share] = "time", "utilization"
	return fmt.Errorf("%sgive --columns the list that --query-gpu had, or --columns %s if column %d is utilization.gpu "+
		"of a single GPU", cause, strings.Join(guess, ","), share+1)
}

// bitbrainsProfile reads the Bitbrains traces (GWA-T-12), whose times are in seconds although the heading says ms.
func bitbrainsProfile(_ *pass, header []string, _ [][]byte) (profile, bool) {
	at, usage := find(header, "timestampms"), find(header, "cpuusage%")
	if at < 0 || usage < 0 || find(header, "cpuusagemhz", "cpucores") < 0 {
		return profile{}, false
	}
	known := profile{header: slices.Clone(header)}
	known.header[at], known.header[usage] = "time", "load [%]"
	return known, true
}

var (
	msrHeader = []string{"Timestamp", "Hostname", "DiskNumber", "Type", "Offset", "Size", "ResponseTime"}
	msrTime   = regexp.MustCompile(`^1([1-4]\d{16}(\.0+)?|\.[1-4]\d*[eE]\+?17)$`)
)

func isMSRRow(cells [][]byte) bool {
	return len(cells) == len(msrHeader) && msrTime.Match(cells[0]) &&
		(bytes.EqualFold(cells[3], []byte("read")) || bytes.EqualFold(cells[3], []byte("write")))
}

// msrProfile reads the MSR Cambridge block traces. Their time and response time count ticks of 100 ns, the time
// from the year 1601.
func msrProfile(_ *pass, header []string, _ [][]byte) (profile, bool) {
	const ticksTo1970, mostTicks = 116444736e9, 2e17
	at, disk, response := find(header, "timestamp"), find(header, "disknumber"), find(header, "responsetime")
	if at < 0 || disk < 0 || response < 0 {
		return profile{}, false
	}
	known := profile{header: slices.Clone(header)}
	known.header[at], known.header[disk], known.header[response] = "time [ns]", "file", "duration [ns]"
	var start, length []byte
	known.convert = func(cells [][]byte) ([][]byte, error) {
		ticks, ok := parse.Count(bytes.TrimSuffix(cells[at], []byte(".0")), parse.Bytes)
		if !ok || ticks < ticksTo1970 || ticks > mostTicks {
			return nil, pipeline.Refuse(pipeline.BadTime, "time %.60q is not a Windows file time", cells[at])
		}
		start = strconv.AppendInt(start[:0], (ticks-ticksTo1970)*100, 10)
		cells[at] = start
		if ticks, ok := parse.Number(cells[response], parse.Unit{}); ok {
			length = strconv.AppendFloat(length[:0], ticks*100, 'f', -1, 64)
			cells[response] = length
		}
		return cells, nil
	}
	return known, true
}
