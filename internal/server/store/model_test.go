package store

import (
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

type modelFilter struct {
	items  map[string]bool
	expiry int64
}

// modelDB is what a database should hold, by name.
type modelDB map[string]*modelFilter

// machine makes each change both to a store and to a model of it.
type machine struct {
	c      *client
	models map[int]modelDB // by the database's number
}

var modelNames = rapid.SampledFrom([]string{"", "a", "../../b", "c\x00\r\n"})

func TestAgainstAModelAcrossRestarts(t *testing.T) {
	maxRuns := 30 // Each may wait for the disk many times.
	if testing.Short() {
		maxRuns = 3
	}
	runs := 0
	rapid.Check(t, func(r *rapid.T) {
		runs++
		if runs > maxRuns {
			return
		}
		dir, err := os.MkdirTemp("/dev/shm", "bloomline") //nolint:usetesting // syncs cost nothing there
		if err != nil {
			dir = t.TempDir()
		}
		defer os.RemoveAll(dir)
		m := &machine{c: open(t, config(dir)), models: map[int]modelDB{0: {}, 1: {}, Databases - 1: {}}}
		defer func() { testenv.Check(t, m.c.Close()) }()
		r.Repeat(map[string]func(*rapid.T){
			"add":       m.add,
			"add more":  m.add,
			"delete":    m.delete,
			"rename":    m.rename,
			"expire":    m.expire,
			"select":    m.selectDB,
			"clear":     m.clear,
			"clear all": m.clearAll,
			"save":      func(*rapid.T) { testenv.Check(t, m.c.Save()) },
			"restart":   func(*rapid.T) { m.c.restart() },
			"":          m.check, // This runs after every step.
		})
	})
}

// model returns the model of the selected database.
func (m *machine) model() modelDB { return m.models[int(m.c.index)] }

// change runs a change that needs the name to exist, and reports whether it was made.
func (m *machine) change(r *rapid.T, name string, call func() error) bool {
	err := m.c.do(call)
	if errors.Is(err, ErrNotFound) != (m.model()[name] == nil) {
		r.Fatalf("%q: %v", name, err)
	}
	return err == nil
}

func (m *machine) add(r *rapid.T) {
	name := modelNames.Draw(r, "name")
	from := rapid.IntRange(0, 200).Draw(r, "from")
	list := append(items(from, rapid.IntRange(0, 99).Draw(r, "n")), items(7, 2)...)
	added, err := m.c.add(name, exact, list)
	testenv.Check(m.c.t, err)
	if m.model()[name] == nil {
		m.model()[name] = &modelFilter{items: map[string]bool{}, expiry: Never}
	}
	known := m.model()[name].items
	for i, item := range list {
		if added[i] == known[string(item)] {
			r.Fatalf("%s: added is %v", item, added[i])
		}
		known[string(item)] = true
	}
}

func (m *machine) delete(r *rapid.T) {
	name := modelNames.Draw(r, "name")
	m.c.must(func() error {
		_, err := m.c.Delete([][]byte{[]byte(name)})
		return err
	})
	delete(m.model(), name)
}

func (m *machine) rename(r *rapid.T) {
	from, to := modelNames.Draw(r, "from"), modelNames.Draw(r, "to")
	if m.change(r, from, func() error { return m.c.Rename([]byte(from), []byte(to)) }) {
		f := m.model()[from]
		delete(m.model(), from)
		m.model()[to] = f
	}
}

func (m *machine) expire(r *rapid.T) {
	const past = 1
	name := modelNames.Draw(r, "name")
	at := rapid.SampledFrom([]int64{past, 1 << 50, 1 << 51, Never}).Draw(r, "at")
	if !m.change(r, name, func() error { return m.c.SetExpiry([]byte(name), at) }) {
		return
	}
	m.model()[name].expiry = at
	if at == past {
		delete(m.model(), name)
	}
}

func (m *machine) selectDB(r *rapid.T) {
	db := rapid.SampledFrom(slices.Sorted(maps.Keys(m.models))).Draw(r, "db")
	m.c.DB = m.c.Store.DB(db)
}

func (m *machine) clear(*rapid.T) {
	m.c.must(m.c.Clear)
	clear(m.model())
}

func (m *machine) clearAll(*rapid.T) {
	m.c.must(m.c.ClearAll)
	for _, model := range m.models {
		clear(model)
	}
}

func (m *machine) check(r *rapid.T) {
	for db, model := range m.models {
		compare(r, m.c.in(db), model)
	}
}

func compare(r *rapid.T, c *client, model modelDB) {
	c.RLock()
	defer c.RUnlock()
	_, names := c.Scan(0, 100)
	slices.Sort(names)
	if !slices.Equal(names, slices.Sorted(maps.Keys(model))) || c.Stats().Counts[c.index].Filters != len(model) {
		r.Fatalf("names: %q", names)
	}
	all, found := items(0, 300), make([]bool, 300)
	for name, want := range model {
		info, err := c.Info([]byte(name))
		expiry, _ := c.Expiry([]byte(name))
		if err != nil || expiry != want.expiry || info.Count != uint64(len(want.items)) {
			r.Fatalf("%q: expiry %d, count %d, %v", name, expiry, info.Count, err)
		}
		_, err = c.Contains([]byte(name), all, found, &c.scratch)
		for i, item := range all {
			if err != nil || found[i] != want.items[string(item)] {
				r.Fatalf("%q: %s is %v, %v", name, item, found[i], err)
			}
		}
	}
}
