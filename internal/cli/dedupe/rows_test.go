package dedupe

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bloomline/bloomline/internal/parse/table"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// tableWithNotes returns a CSV table, and the same without the rows whose id is a repeat.
// The notes' line breaks fall on the edges of chunks, and their lines look like rows.
func tableWithNotes(t *testing.T, rows int) (all, distinct string) {
	notes := []string{
		"plain", "two\nlines", "x\n7,inner\ny", `a "quote"`, "commas, here", strings.Repeat("long\n", 100),
	}
	var in, want strings.Builder
	seen := map[string]bool{}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range rows {
		cells := []string{fmt.Sprint(random.IntN(rows / 2)), notes[random.IntN(len(notes))]}
		if i == 0 {
			cells = []string{"id", "note"}
		}
		var row strings.Builder
		testenv.Check(t, csv.NewWriter(&row).WriteAll([][]string{cells}))
		in.WriteString(row.String())
		if !seen[cells[0]] {
			seen[cells[0]] = true
			want.WriteString(row.String())
		}
	}
	return in.String(), want.String()
}

func TestRowsStayWhole(t *testing.T) {
	for _, column := range []string{"id", "1"} {
		for rows, slowly := range map[int]bool{12_000: false, 200: true} {
			text, want := tableWithNotes(t, rows)
			var in io.Reader = strings.NewReader(text)
			if slowly {
				in = iotest.OneByteReader(in)
			}
			o := stateless
			o.Table = table.Options{Columns: []string{column}, Say: func(string) {}}
			var got strings.Builder
			testenv.Check(t, runOn(t.Context(), in, &got, o))
			if got.String() != want {
				t.Errorf("%d rows by column %s: %d bytes, not the %d wanted", rows, column, got.Len(), len(want))
			}
		}
	}
}
