package table

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestMalformedConditionsAreRefused(t *testing.T) {
	for _, text := range []string{"", "country", "=AQ", "!=AQ", "0=AQ", `org="open`} {
		if err := new(Condition).UnmarshalText([]byte(text)); !errors.Is(err, ErrCondition) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// FuzzCondition demands that a condition has each of its values, also once it is written and read again.
func FuzzCondition(f *testing.F) {
	for _, text := range []string{"country=AQ, bv", `org!="One, Inc",Two`, "3=", "city=Århus", "a=b=c"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, second Condition
		if first.UnmarshalText([]byte(text)) != nil || strings.HasSuffix(first.Column, "!") ||
			strings.Contains(text, "\r") {
			return
		}
		written := FormatCondition(first.Column, first.Negated, first.values)
		if err := second.UnmarshalText([]byte(written)); err != nil || second.Negated != first.Negated {
			t.Fatalf("%q: %v", written, err)
		}
		if slices.ContainsFunc(first.values, func(value string) bool { return !second.Has(" " + value) }) {
			t.Fatalf("%q lacks one of %q", written, first.values)
		}
	})
}

func TestOnlyRealCellsCountTowardsTheLimit(t *testing.T) {
	commas := strings.Repeat(",", maxCells)
	for line, want := range map[string]error{
		"a" + commas: errManyCells, `"a,b"` + commas: errManyCells, "a" + commas[1:]: nil, `a,"` + commas + `"`: nil,
	} {
		if row := (&Table{Delimiter: ','}).split(1, []byte(line)); !errors.Is(row.Err, want) {
			t.Errorf("%.10q: %v", line, row.Err)
		}
	}
}

func TestAnEmptyArrayIsAnEmptyCell(t *testing.T) {
	var c Condition
	if err := c.UnmarshalText([]byte("tags=")); err != nil {
		t.Fatal(err)
	}
	for record, want := range map[string]bool{`{"tags":[]}`: true, `{}`: true, `{"tags":["x"]}`: false} {
		if got, _, err := c.PicksObject(gjson.Parse(record)); err != nil || got != want {
			t.Errorf("%s: %v, %v", record, got, err)
		}
	}
}
