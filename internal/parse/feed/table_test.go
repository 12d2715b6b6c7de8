package feed

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/parse/lines"
	"github.com/bloomline/bloomline/internal/parse/table"
)

// savedTable writes a table of addresses in one of the ways that people do, and says where they are.
func savedTable(random *rand.Rand) (text string, column int, want []string) {
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	var out strings.Builder
	w := csv.NewWriter(&out)
	w.Comma, w.UseCRLF, column = rune(pick(",", ";", "\t", "|")[0]), random.IntN(2) == 0, random.IntN(3)
	write := func(key string, others ...string) { _ = w.WriteAll([][]string{slices.Insert(others, column, key)}) }
	out.WriteString(pick("", "", "Bad hosts\n\n", "# made up\n#\n",
		"Bad hosts"+strings.Repeat(string(w.Comma), 2)+"\n"))
	out.WriteString(pick("", "", "# "))
	write("ip", "id", "note")
	for i := range 2 + random.IntN(40) {
		want = append(want, fmt.Sprint("192.0.2.", i))
		write(want[i], fmt.Sprint(i), pick("x", "two words", "", `5" disk`, "a"+string(w.Comma)+"b", "two\nlines"))
		out.WriteString(pick("", "", "", "", "\n", "# a remark\n"))
	}
	return strings.TrimSuffix(out.String(), pick("", "\n", "\r\n")), column + 1, want
}

// takeColumn reads a table as build does from a slow pipe.
func takeColumn(text, column string) (got []string, err error) {
	c, err := table.NewColumn(table.Options{Columns: []string{column},
		IsKey: func(cell []byte) bool { return isAddr(string(cell)) }})
	visit := func(row *table.Row) error {
		if row.Kind == table.Data {
			got = append(got, strings.TrimSpace(string(row.Picked[0])))
		}
		return nil
	}
	for number, line := range (&lines.Chunk{Line: 1, Data: []byte(text)}).RawLines() {
		err = cmp.Or(err, c.Read(&lines.Chunk{Line: number, Data: line}, visit))
	}
	return got, cmp.Or(err, c.End("in", visit))
}

func TestFeedsAndKeysAgreeOnTables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		text, number, want := savedTable(random)
		for _, column := range []string{"", "ip", fmt.Sprint(number)} {
			if got, err := read(text, Options{Columns: strings.Fields(column)}); got != strings.Join(want, " ") ||
				err != nil {
				t.Fatalf("as a feed, column %q of %q: %q, %v", column, text, got, err)
			}
			if got, err := takeColumn(text, cmp.Or(column, "IP")); !slices.Equal(got, want) || err != nil {
				t.Fatalf("as keys, column %q of %q: %q, %v", column, text, got, err)
			}
		}
	}
}
