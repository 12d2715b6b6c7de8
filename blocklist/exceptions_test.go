package blocklist_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/blocklist"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// The model: a list has a name if the nearest of its rules at or above it is an entry.
func TestExceptionsHoldInTheirOwnList(t *testing.T) {
	names := []string{"example", "a.example", "b.example", "a.a.example", "b.a.example", "a.a.a.example",
		"joe@a.a.example"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		builder, rules := blocklist.NewBuilder(), map[string]map[string]bool{"x": {}, "y": {}}
		for _, list := range []string{"x", "y"} {
			for _, name := range names {
				switch l := builder.List(list); random.IntN(4) {
				case 0:
					testenv.Check(t, l.AddName(name))
					rules[list][name] = true
				case 1:
					testenv.Check(t, l.ExceptName(name))
					rules[list][name] = false
				}
			}
		}
		built, err := builder.Build()
		testenv.Check(t, err)
		var saved bytes.Buffer
		_, err = built.WriteTo(&saved)
		testenv.Check(t, errors.Join(err, built.Close()))
		set, err := blocklist.Read(&saved)
		testenv.Check(t, err)
		found, listed, holes := make([]bool, len(names)), slices.Collect(set.Names()), slices.Collect(set.Exceptions())
		set.ContainsNames(names, found)
		exported := map[string]bool{}
		for i, name := range slices.Concat(listed, holes) {
			exported[name] = i < len(listed)
		}
		for i, name := range names {
			want := slices.DeleteFunc([]string{"x", "y"}, func(list string) bool { return !nearest(rules[list], name) })
			if got := set.NameLists(name); !slices.Equal(got, want) || found[i] != (len(want) > 0) ||
				set.ContainsName(name) != found[i] || nearest(exported, name) != found[i] {
				t.Fatalf("%s under %v: in %v, %v, exported as %v; want %v", name, rules, got, found[i], exported, want)
			}
		}
		testenv.Check(t, set.Close())
	}
}

func nearest(rules map[string]bool, name string) bool {
	for name = strings.Replace(name, "@", "@.", 1); name != ""; _, name, _ = strings.Cut(name, ".") {
		if lists, ok := rules[strings.Replace(name, "@.", "@", 1)]; ok {
			return lists
		}
	}
	return false
}
