package dedupe

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bloomline/bloomline/internal/parse/table"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// The notes' line breaks fall on the edges of chunks, and their lines look like rows.
func TestRowsStayWhole(t *testing.T) {
	notes := []string{"plain", "two\nlines", "x\n7,inner\ny", `a "quote"`, "commas, here", strings.Repeat("long\n", 100)}
	for _, column := range []string{"id", "1"} {
		for rows, slowly := range map[int]bool{12_000: false, 200: true} {
			var in, want strings.Builder
			seen, random := map[string]bool{}, rand.New(rand.NewPCG(1, 2))
			for i := range rows {
				cells := []string{fmt.Sprint(random.IntN(rows / 2)), notes[random.IntN(len(notes))]}
				if i == 0 {
					cells = []string{"id", "note"}
				}
				var row strings.Builder
				testenv.Check(t, csv.NewWriter(&row).WriteAll([][]string{cells}))
				if in.WriteString(row.String()); !seen[cells[0]] {
					seen[cells[0]] = true
					want.WriteString(row.String())
				}
			}
			o := stateless
			o.Table = table.Options{Columns: []string{column}, Say: func(string) {}}
			var got strings.Builder
			if slowly {
				testenv.Check(t, runOn(t.Context(), iotest.OneByteReader(strings.NewReader(in.String())), &got, o))
			} else {
				got.WriteString(deduped(t, in.String(), o))
			}
			if got.String() != want.String() {
				t.Errorf("%d rows by column %s: %d bytes, not the %d wanted", rows, column, got.Len(), want.Len())
			}
		}
	}
}
