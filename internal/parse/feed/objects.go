package feed

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

const (
	maxDocument = 256 << 20
	maxDepth    = 32
)

// object is a JSON object, as the readers of named formats see it.
type object struct {
	gjson.Result
	key         string // that it stands under
	depth       int
	line        int64
	isWithdrawn bool // a reader sets it, and the objects within inherit it
}

// walker hands each JSON text of a feed to a format's reader.
type walker struct {
	*parser
	take    func(gjson.Result) error
	damaged func(line string, reason error) error
	text    string
	offset  int // in text, and on parser.line
}

// An opening bracket may also begin [2001:db8::1]:443 or [Adblock Plus].
func startsJSON(text []byte) bool {
	return pattern(`^[\s\x{feff}]*(\{\s*("|}|$)|\[\s*([{"\[\]]|$))`).Match(text)
}

// isDocument reports whether JSON must be read whole, not a line at a time.
func isDocument(head []byte) bool {
	first, rest, _ := bytes.Cut(lines.Trim(head), []byte("\n"))
	return startsJSON(head) && (!json.Valid(first) || len(rest) == 0)
}

func (p *parser) openJSON(head []byte) *walker {
	head = head[:min(len(head), 256<<10)]
	signed := findFormat(func(f *format) bool {
		return f.object != nil && f.sign != "" && len(p.Options.Columns) == 0 && pattern(f.sign).Match(head)
	})
	p.format = cmp.Or(p.format, signed, named("json"))
	p.Report.Format = p.format.name
	p.holds = p.holds || p.format.holds
	w := &walker{parser: p}
	w.damaged = func(line string, reason error) error { return p.judge(p.line, line, reason) }
	w.take = p.format.object(w)
	return w
}

// serverError is an object with no others in it, and a message or an HTTP status.
const serverError = `^\{[^\[{]*"((message|detail)"\s*:\s*"[^"]|` +
	`(status|code|status_?[cC]ode)"\s*:\s*"?[45]\d\d\b)[^\[{]*$`

// readDocument reads the whole feed as one JSON value, or as several that follow each other.
func (p *parser) readDocument(r io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(r, maxDocument+1))
	if err != nil {
		return err
	}
	if len(text) > maxDocument {
		return errors.New("the JSON document is larger than 256 MiB: give one record a line")
	}
	p.holds = true
	p.line = 1
	w := p.openJSON(text)
	w.text = textOf(text)
	for start := 0; len(lines.Trim(text[start:])) > 0; {
		end, err := w.endOfValue(start)
		if err != nil {
			return err
		}
		root := gjson.Parse(w.text[start:end])
		root.Index += start
		if hasErrorKey(root) || start == 0 && len(text) < 4096 && matches(serverError, w.text) {
			return fmt.Errorf("not a list: line %d is a server's error message", w.lineAt(root.Index))
		}
		if err := w.take(root); err != nil {
			return err
		}
		start = end
	}
	return nil
}

// endOfValue checks the value that begins at an offset of the document, and returns where it ends.
func (w *walker) endOfValue(start int) (int, error) {
	rest := bytesOf(w.text[start:])
	if json.Valid(rest) {
		return len(w.text), nil
	}
	values := json.NewDecoder(bytes.NewReader(rest))
	err := values.Decode(new(json.RawMessage))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, fmt.Errorf("line %d: the JSON is cut short", w.lineAt(len(w.text)-1))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset := min(start+int(syntax.Offset), len(w.text))
		return 0, fmt.Errorf("line %d: not valid JSON: %w", w.lineAt(offset-1), err)
	}
	return start + int(values.InputOffset()), nil
}

// hasErrorKey reports whether "error" or "errors" holds anything but null, false, a number or an empty value.
func hasErrorKey(root gjson.Result) bool {
	for _, problem := range gjson.GetMany(root.Raw, "error", "errors") {
		if problem.Type >= gjson.String && !matches(`^(""|[\[{]\s*[\]}])$`, problem.Raw) {
			return true
		}
	}
	return false
}

func (w *walker) readLine(line string) error {
	if !json.Valid(bytesOf(line)) || line[0] != '{' && line[0] != '[' {
		return w.damaged(line, errors.New("not a record of JSON"))
	}
	w.text, w.offset = line, 0
	return w.take(gjson.Parse(line))
}

// lineAt returns the line of an offset in the text. It counts from the last offset that it was given.
func (w *walker) lineAt(offset int) int64 {
	if offset >= w.offset {
		w.line += int64(strings.Count(w.text[w.offset:offset], "\n"))
	} else {
		w.line -= int64(strings.Count(w.text[offset:w.offset], "\n"))
	}
	w.offset = offset
	return w.line
}

func (w *walker) tooDeep(offset int) error {
	return fmt.Errorf("line %d: the JSON is nested more than %d deep", w.lineAt(offset), maxDepth)
}

// eachObject makes a reader that visits every object, the outer ones first.
func (w *walker) eachObject(visit func(*object) error) func(gjson.Result) error {
	return func(root gjson.Result) error { return w.walk(object{Result: root}, visit) }
}

func (w *walker) walk(o object, visit func(*object) error) error {
	if o.depth == maxDepth {
		return w.tooDeep(o.Index)
	}
	if o.IsObject() {
		o.line = w.lineAt(o.Index)
		if err := visit(&o); err != nil {
			return err
		}
	}
	if !strings.ContainsAny(o.Raw[1:], "{[") {
		return nil
	}
	for key, value := range o.ForEach {
		if value.Type != gjson.JSON {
			continue
		}
		inner := object{Result: value, key: cmp.Or(key.Str, o.key), depth: o.depth + 1, isWithdrawn: o.isWithdrawn}
		if err := w.walk(inner, visit); err != nil {
			return err
		}
	}
	return nil
}
