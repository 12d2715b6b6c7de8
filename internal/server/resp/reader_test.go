package resp

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

var small = Limits{Arguments: 8, ArgumentBytes: 100, CommandBytes: 200}

func readAll(r *Reader) (commands [][]string, err error) {
	for {
		args, err := r.Next()
		if err == nil && args == nil {
			if len(commands)%2 == 1 {
				r.Shrink() // must change nothing
			}
			err = r.Fill()
		}
		if err != nil {
			return commands, err
		}
		if args != nil {
			var command []string
			for _, arg := range args {
				command = append(command, string(arg))
			}
			commands = append(commands, command)
		}
	}
}

func encode(commands ...[]string) string {
	var out Replies
	for _, command := range commands {
		out.Array(len(command))
		for _, arg := range command {
			out.Bulk(arg)
		}
	}
	return string(out.buf)
}

func TestCommands(t *testing.T) {
	for in, want := range map[string][][]string{
		"*2\r\n$4\r\nECHO\r\n$0\r\n\r\n":     {{"ECHO", ""}},
		"*0\r\n\r\n  \nPING\n":               {{"PING"}},
		"a  b\tc\r\n*1\r\n$2\r\n\r\n\r\n":    {{"a", "b", "c"}, {"\r\n"}},
		`a "b c" 'd\'\n' x"\x41\n\""` + "\n": {{"a", "b c", `d'\n`, "xA\n\""}},
		"a \"\" \"\\xZZ\"\n":                 {{"a", "", "xZZ"}},
		"BF.ADD versions HTTP/1.1\r\n":       {{"BF.ADD", "versions", "HTTP/1.1"}},
	} {
		got, err := readAll(NewReader(strings.NewReader(in), small))
		if !errors.Is(err, io.EOF) || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %q, %v; want %q", in, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	full := "$100\r\n" + strings.Repeat("x", 100) + "\r\n"
	for in, want := range map[string]string{
		"*9\r\n":                          "more than 8 arguments",
		"1 2 3 4 5 6 7 8 9\n":             "more than 8 arguments",
		"*-1\r\n":                         "invalid multibulk length",
		"*99999999999999999999999":        "invalid multibulk length",
		"*1\r\n$101\r\n":                  "argument is longer than 100",
		"*1\r\n$999999999999999999\r\n":   "argument is longer than 100",
		"*2\r\n" + full + "$100\r\n":      "command is longer than 200",
		"*1\r\n$\r\n":                     "invalid bulk length",
		"*2\r\n" + full + full:            "command is longer than 200",
		"*1\r\n$:\r\n0123456789\r\n":      "invalid bulk length",
		"*1\r\n$0:\r\n0123456789\r\n":     "invalid bulk length",
		"*1\r\n$10\r 0123456789\r\n":      "invalid bulk length",
		"*1\r\n:1\r\n":                    "expected '$', got ':'",
		"*1\r\n$1\r\nab\r\n":              "does not end where",
		strings.Repeat("x", 100):          "inline command is longer",
		"a \"b\n":                         "unbalanced quotes",
		"a \"b\\\n":                       "unbalanced quotes",
		"a 'b'c\n":                        "unbalanced quotes",
		"POST / HTTP/1.1\r\nFLUSHALL\r\n": "HTTP",
		"GET /it's HTTP/1.0\r\n":          "HTTP",
		"host: localhost\r\n":             "HTTP",
	} {
		// Only a reader that has already seen a command takes the fast path.
		for seen, before := range []string{"", encode(make([]string, small.Arguments))} {
			got, err := readAll(NewReader(strings.NewReader(before+in), small))
			if len(got) != seen || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %q, %v; want %q", in, got, err, want)
			}
		}
	}
}

type pieces struct {
	io.Reader
	size int
}

func (p pieces) Read(b []byte) (int, error) { return p.Reader.Read(b[:min(len(b), p.size)]) }

var generous = Limits{Arguments: 1 << 20, ArgumentBytes: 1 << 26, CommandBytes: 1 << 28}

func TestRoundTripInAnyPieces(t *testing.T) {
	argument := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.StringN(0, 4, -1).Draw(t, "text"), rapid.IntRange(0, 3000).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.SliceOfN(argument, 1, 6), 1, 10).Draw(t, "commands")
		src := pieces{strings.NewReader(encode(want...)), rapid.IntRange(1, 100_000).Draw(t, "piece")}
		if got, err := readAll(NewReader(src, generous)); !errors.Is(err, io.EOF) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestMemoryFollowsWhatArrived(t *testing.T) {
	r := NewReader(strings.NewReader("*1000000\r\n$60000000\r\nabc"), generous)
	if _, err := readAll(r); !errors.Is(err, io.EOF) || cap(r.buf) != firstBuffer || cap(r.spans) > 0 {
		t.Errorf("an announcement took %d bytes and %d spans: %v", cap(r.buf), cap(r.spans), err)
	}
	r = NewReader(pieces{strings.NewReader(encode(make([]string, 500_000), []string{"PING"})), 1000}, generous)
	if got, _ := readAll(r); len(got) != 2 || cap(r.buf) > keptBuffer || cap(r.args)+cap(r.spans) > keptArgs {
		t.Errorf("%d commands left %d bytes, %d arguments and %d spans",
			len(got), cap(r.buf), cap(r.args), cap(r.spans))
	}
}

func FuzzReader(f *testing.F) {
	f.Add("*2\r\n$4\r\nECHO\r\n$1\r\na\r\nPING\r\n")
	f.Add(encode([]string{"a", "b"}, []string{"0123456789", strings.Repeat("x", 100)}, []string{"", "c"}))
	f.Add("a \"b\\x41\" 'c\\''\nGET / HTTP/1.1\r\n")
	f.Fuzz(func(t *testing.T, in string) {
		whole, wholeErr := readAll(NewReader(strings.NewReader(in), small))
		split, splitErr := readAll(NewReader(iotest.OneByteReader(strings.NewReader(in)), small))
		if !reflect.DeepEqual(whole, split) || fmt.Sprint(wholeErr) != fmt.Sprint(splitErr) {
			t.Fatalf("at once: %q, %v; byte by byte: %q, %v", whole, wholeErr, split, splitErr)
		}
		limits := small
		limits.CommandBytes *= 2 // an inline command is longer once framed
		again, err := readAll(NewReader(strings.NewReader(encode(whole...)), limits))
		if !errors.Is(err, io.EOF) || !reflect.DeepEqual(whole, again) {
			t.Fatalf("%q came back as %q, %v", whole, again, err)
		}
	})
}
