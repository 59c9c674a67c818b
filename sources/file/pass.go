package file

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"loadcast/pipeline"
	"loadcast/sources/decode"
	"loadcast/sources/file/internal/columnar"
	"loadcast/sources/internal/fields"
	"loadcast/sources/internal/parse"
)

// checkEvery is the number of rows between two looks at the context.
const checkEvery = 1024

// pass is one reading of one file. The reader of each format hands it every row, through take or refuse.
type pass struct {
	*reading
	ctx   context.Context
	in    *input
	emit  func(*pipeline.Event) error
	first bool // the pass checks the file, and logs nothing

	hostTags map[string]pipeline.Tags // for events that have none

	decoder *decode.Decoder
	builder *fields.Builder
	host    string           // Options.Host for this file
	events  []pipeline.Event // of the current row
	unit    string           // what line counts: lines, or else rows
	line    int64
	text    []byte // the current line or JSON object, if the file is text
	// notTable says that the file is not a table, so that Options.Columns does not apply.
	notTable bool

	zone  *time.Location // of the settings
	gap   time.Duration  // if the current row's time came twice, how far apart
	hours map[repeatedHour]*hourOrder

	merged mergeCheck // in the first pass

	triedMappings bool // see useMappings
	sawPod        bool
	advice        string // on a tool's text that cannot be read

	counts        Counts
	firstRefusals []refusedRow // one of each reason
}

type refusedRow struct {
	*pipeline.Refusal
	line int64
	text string // its start
}

func (p *pass) run(advance func(bytes int)) error {
	if err := p.prepare(); err != nil {
		return err
	}
	if err := p.in.raw(advance, p.recognise); err != nil {
		return fmt.Errorf("%s: %w", p.in.name, err)
	}
	return nil
}

// prepare makes the decoder of records and the builder of table rows, under the same settings.
func (p *pass) prepare() (err error) {
	p.host, p.unit = strings.ReplaceAll(p.Host, "{file}", stem(p.in.name)), "line"
	if p.decoder, err = decode.New(p.Input); err != nil {
		return err
	}
	p.decoder.OnNotice(p.notice)
	p.decoder.OnRepeatedTime(func(gap time.Duration) { p.gap = gap })
	if err := p.decoder.Assume(p.host, p.Kind); err != nil {
		return err
	}
	times, err := parse.NewTimes(p.Input.Timezone, p.Input.TimeUnit, p.Input.DateOrder)
	if err != nil {
		return err
	}
	times.Notify, times.Order = p.notice, cmp.Or(p.in.locale.dates, times.Order)
	times.SawOrder = func(shown parse.DateOrder, text []byte) { p.in.locale.orders[shown].note(text, p.line) }
	times.Repeated = func(gap time.Duration) { p.gap = gap }
	p.zone, p.hours, p.hostTags = times.Zone, map[repeatedHour]*hourOrder{}, map[string]pipeline.Tags{}
	p.builder = fields.NewBuilder(times, p.Input.Mappings)
	p.builder.WantTags(p.Input.Tags)
	return p.builder.Assume(p.host, p.Kind)
}

// stem returns a file's name without its folder and extension.
func stem(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), ".gz")
	return strings.TrimSuffix(name, filepath.Ext(name))
}

const (
	// headLines is how many lines are looked at to recognise a format, and may precede a table's header.
	headLines = 200
	// headBytes is how much of those lines is looked at.
	headBytes = 64 << 10
)

var errNotUTF8 = errors.New(`the text is not UTF-8; save it as UTF-8 ("CSV UTF-8" in a spreadsheet), or convert it with iconv`)

// isGarbled reports whether a line is not UTF-8, or has the zero bytes of UTF-16.
func isGarbled(line []byte) bool {
	return !utf8.Valid(line) || bytes.IndexByte(bytes.Trim(line, "\x00"), 0) >= 0
}

const columnsUnused = "--columns has no effect on this file, which is not a table, except with host=, device=, measure= " +
	"or -=; a mapping renames keys and fields"

func (p *pass) recognise(raw *io.SectionReader) error {
	content, start, _, err := expand(raw)
	switch {
	case err != nil:
		return err
	case columnar.Recognise(start):
		return readColumnar(p, io.NewSectionReader(raw, 0, raw.Size()))
	case isProtobuf(start):
		return readProtobuf(p, content)
	}
	decoded := bufio.NewReaderSize(transform.NewReader(content, unicode.BOMOverride(transform.Nop)), headBytes)
	if start, err = decoded.Peek(headBytes); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	head := newLines(bytes.NewReader(start), headBytes).peek(headLines)
	p.advice = adviceFor(head)
	p.takeTitleZone(head)
	err = p.readText(head, decoded)
	if i := slices.IndexFunc(head, isGarbled); i >= 0 && err != nil && p.counts.Used == 0 && !errors.Is(err, errNotUTF8) {
		if errors.Is(err, errNoHeader) {
			return fmt.Errorf("line %d: %w", i+1, errNotUTF8)
		}
		return fmt.Errorf("%w; and in line %d %w", err, i+1, errNotUTF8)
	}
	return err
}

// readText picks the reader by the file's first lines. What no other reader recognises is a table.
func (p *pass) readText(head [][]byte, decoded *bufio.Reader) (err error) {
	text := newLines(decoded, p.Input.MaxRecordBytes)
	fio, isFio := recogniseFio(meaningful(head, headLines))
	p.notTable = true
	switch {
	case isDXT(head):
		err = readDXT(p, text)
	case isSadf(head):
		err = readSadf(p, text)
	case isJSONDocument(head):
		err = readJSONDocument(p, decoded)
	case isRecordLines(head) && !p.startsWithHeader(head):
		err = readRecordLines(p, text)
	case isFio && len(p.Columns) == 0 && !slices.ContainsFunc(head, p.isHeader):
		err = readFio(p, text, fio)
	default:
		p.notTable = false
		err = readDelimited(p, text)
	}
	if p.notTable && !p.onlyRelabels() {
		p.notice(columnsUnused)
	}
	return cmp.Or(text.scanner.Err(), err, p.merged.finish()) // a failed read explains anything else that went wrong
}

// eachLine calls visit with each line that holds something, and refuses those that are too long.
func (p *pass) eachLine(text *lines, visit func(line []byte) error) (err error) {
	for err == nil {
		next, ok := text.next()
		if !ok {
			break
		}
		if p.line, p.text = next.number, next.text; next.tooLong {
			err = p.refuseTooLarge()
		} else if !isDecoration(next.text) {
			err = visit(next.text)
		}
	}
	return err
}

// take accounts for one row that gave the events, the refusal, or both. An error ends the reading.
func (p *pass) take(events []pipeline.Event, refusal error) error {
	p.events = events[:0]
	if p.counts.Rows++; p.counts.Rows%checkEvery == 1 && p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	if gap := p.gap; gap != 0 {
		p.gap = 0
		if err := p.placeInRepeatedHour(events, int64(gap)); err != nil {
			events, refusal = nil, err
		}
	}
	if refusal != nil {
		r, ok := errors.AsType[*pipeline.Refusal](refusal)
		if !ok {
			return refusal
		}
		p.skip(r)
	}
	for i := range events {
		if p.counts.Used++; events[i].Tags == "" {
			events[i].Tags = p.hostTags[events[i].Host]
		}
		if !p.sawPod && events[i].Kind == pipeline.GPUEvent && fields.IsPod([]byte(events[i].Host), nil) {
			p.sawPod = true
			p.notice(fmt.Sprintf("the host is a pod, whose name changes when it restarts: %.200q; add the label node when "+
				"scraping, or name the label that holds the node with --columns host=LABEL", events[i].Host))
		}
		if err := p.emit(&events[i]); err != nil {
			return err
		}
	}
	return nil
}

// takeEvent accounts for a row whose event has yet to be validated.
func (p *pass) takeEvent(e pipeline.Event) error {
	if err := e.Validate(); err != nil {
		return p.take(p.events, err)
	}
	return p.take(append(p.events, e), nil)
}

func (p *pass) refuse(reason pipeline.Reason, format string, args ...any) error {
	return p.take(p.events, pipeline.Refuse(reason, format, args...))
}

func (p *pass) refuseWidth(cells, want int) error {
	return p.refuse(pipeline.Malformed, "the row has %s, not %d", plural(int64(cells), "cell"), want)
}

func (p *pass) refuseTooLarge() error {
	return p.refuse(pipeline.TooLarge, "the record is over %d bytes (input.max_record_bytes)", p.Input.MaxRecordBytes)
}

func (p *pass) skip(r *pipeline.Refusal) {
	if !r.Reason.Expected() && isGarbled(p.text) {
		r = &pipeline.Refusal{Reason: r.Reason, Detail: errNotUTF8.Error()}
	}
	if p.counts.skip(r.Reason, 1); p.counts.Skipped[r.Reason] == 1 {
		p.firstRefusals = append(p.firstRefusals, refusedRow{r, p.line, string(p.text[:min(len(p.text), 300)])})
	}
	if !p.first {
		p.skips.sometimes(r.Reason, func() {
			p.Log.Warn("row skipped", "reason", r.Reason, "file", p.in.name, p.unit, p.line, "detail", withRemedy(r))
		})
	}
}

var formattedNumber = regexp.MustCompile(`^value "-?[\d.]+ ?\pL[^"]*" is not a number$`)

// withRemedy adds to a refusal the flag that would supply what is missing.
func withRemedy(r *pipeline.Refusal) string {
	switch {
	case r.Reason == pipeline.MissingField && strings.Contains(r.Detail, "no host"):
		return r.Detail + "; give one with --host"
	case r.Reason == pipeline.MissingField && strings.Contains(r.Detail, "no kind"),
		r.Reason == pipeline.Malformed && strings.HasSuffix(r.Detail, "a kind must say which"):
		return r.Detail + "; give one with --kind"
	case r.Reason == pipeline.Malformed && formattedNumber.MatchString(r.Detail):
		return r.Detail + `; export numbers without units (in Grafana, turn off "Formatted data")`
	}
	return r.Detail
}

// notice logs an assumption, once for all files that start it with the same words.
func (p *pass) notice(text string) {
	topic := text[:min(len(text), 16)]
	if !p.first && !p.noticed[topic] {
		p.noticed[topic] = true
		p.Log.Info(text, "file", p.in.name)
	}
}
