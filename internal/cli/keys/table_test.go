package keys

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/cli/input"
)

// ragged gives its text in short pieces, as a pipe may, so that chunks end anywhere.
type ragged struct {
	io.Reader
	random *rand.Rand
}

func (r ragged) Read(p []byte) (int, error) {
	return r.Reader.Read(p[:min(len(p), 1+r.random.IntN(200))])
}

type lister struct{ strings.Builder }

func (l *lister) Take(b *Batch) error {
	for i, key := range b.Keys {
		fmt.Fprintf(l, "%d %s %s\n", b.line(i), key, b.Text(i))
	}
	return nil
}

func (*lister) Commit() error { return nil }

func TestRowsAcrossChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text, want strings.Builder
	text.WriteString("note,\n# a comment\n")
	line := 2
	for i := range 3000 {
		row := fmt.Sprintf("k%d,x", i)
		if i > 30 && random.IntN(4) == 0 { // the lines inside look like rows
			row = fmt.Sprintf(`k%d,"%sx"`, i, strings.Repeat("no,key\n", random.IntN(40)))
		}
		fmt.Fprintln(&text, row)
		fmt.Fprintf(&want, "%d k%d %s\n", line+1, i, row)
		line += 1 + strings.Count(row, "\n")
	}
	text.WriteString("\"a\"b,c\nlate,x\n")
	for column, heading := range map[string]string{"note": "", "1": "1 note note,\n"} {
		var got lister
		stdin := ragged{strings.NewReader(text.String()), rand.New(rand.NewPCG(3, 4))}
		in := Inputs{Source: input.Source{Stdin: stdin}, Columns: []string{column}, Warn: t.Logf}
		err := in.Read(func() Consumer { return &got })
		namesTheLine := err != nil && strings.Contains(err.Error(), fmt.Sprintf(":%d:", line+1))
		if got.String() != heading+want.String() || !namesTheLine {
			t.Errorf("column %s: want every row before line %d, and its error; got %d bytes and %v",
				column, line+1, got.Len(), err)
		}
	}
}
