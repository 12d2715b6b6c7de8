package table

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

func TestPlainRowsAreReadAsAnyOtherRow(t *testing.T) {
	cells := []string{
		"ann", "7", "item", "id", "mail", "", " ", `"`, `"a"`, "#", "# x", ";", "//", "```", "\r", "\ufeff", "é", "a,b",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, delimiter := range []string{",", "\t", ";"} {
		c, err := NewColumn(Options{Columns: []string{"mail"}})
		if err != nil {
			t.Fatal(err)
		}
		head := &lines.Chunk{Line: 1, Data: []byte(strings.ReplaceAll("id,mail\n1,a\n", ",", delimiter))}
		if err := c.Read(head, func(*Row) error { return nil }); err != nil {
			t.Fatal(err)
		}
		plain := 0
		for range 5000 {
			line := cells[random.IntN(len(cells))] + delimiter + cells[random.IntN(len(cells))]
			line += []string{"", "\n", "\r\n"}[random.IntN(3)]
			if comparePlainRow(t, c, []byte(line)) {
				plain++
			}
		}
		if plain < 500 {
			t.Errorf("only %d rows separated by %q are plain", plain, delimiter)
		}
	}
}

// comparePlainRow reports whether a line is a plain row. If so, the long way must give the same row.
func comparePlainRow(t *testing.T, c *Column, line []byte) bool {
	short, long := c.Fork(), c.Fork()
	rows := short.plainRowsOf(line)
	got := rows.row(9, line)
	if got == nil {
		return false
	}
	short.take(got)
	var want *Row
	err := long.table.Read(9, line, func(row *Row) error {
		want = row
		return long.pick(row)
	})
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q gives %+v, want %+v and %v", line, got, want, err)
	}
	return true
}
