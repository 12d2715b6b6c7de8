package keys

import (
	"bytes"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/cli/input"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/parse/lines"
)

func FuzzDigestLists(f *testing.F) {
	md5, sha1 := strings.Repeat("ab", 16), strings.Repeat("36", 20)
	f.Add(md5+","+sha1+"\n"+md5+","+sha1[:30], false)
	f.Add("a,b\n1,"+md5+" "+sha1+"\nx,\n2,"+sha1+":7\n", true)
	f.Fuzz(func(t *testing.T, text string, isTable bool) {
		in := Inputs{Source: input.Source{Stdin: strings.NewReader(text)}, Warn: t.Logf}
		if isTable {
			in.Columns = []string{"1", "2"}
		}
		hashes := 0
		sink := Sink{Add: func(more []uint64) error {
			hashes += len(more)
			return nil
		}}
		lengths, err := in.Hashes(file.Hashing{Keys: file.Hex}, false, &Invalid{Skip: true}, sink)
		if err == nil && (hashes > 0) != (lengths != 0) {
			t.Errorf("%q gives %d hashes and the lengths %b", text, hashes, lengths)
		}
	})
}

func FuzzCells(f *testing.F) {
	f.Add([]byte(`"Lee, Ann";7|x`))
	f.Add([]byte(`{"id":7,"to":{"mail":"ann@example.org"}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		line = lines.Trim(line)
		if len(line) == 0 {
			return
		}
		cells, columns := Cells(line)
		if len(cells) != len(columns) || len(cells) > maxCells {
			t.Fatalf("%q has %d cells in %d columns", line, len(cells), len(columns))
		}
		for _, cell := range cells {
			if len(cell) == 0 || !bytes.Equal(cell, bytes.TrimSpace(cell)) {
				t.Errorf("%q has the cell %q, which is no key", line, cell)
			}
		}
	})
}
