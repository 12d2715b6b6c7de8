package domain

import (
	"bytes"
	"testing"
)

func TestEveryByteIsClassedAtEveryPlace(t *testing.T) {
	for size := 1; size <= 25; size++ {
		for at := range size {
			for c := range 256 {
				name := bytes.Repeat([]byte{'z'}, size)
				name[at] = byte(c)
				got, want := classesIn(name), class[c]
				if got&international != want&international || want != international && got&upper != want&upper {
					t.Fatalf("%q has the classes %#x; want %#x", name, got, want)
				}
			}
		}
	}
}

func FuzzIsPlain(f *testing.F) {
	for _, name := range []string{"a.bc", "a..bc", ".bc", "a.bc.", "a.1c", "A.bc", "xn--a.bc", "a.b"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		folded, err := Entry(new(Buffer), []byte(name))
		if IsPlain(name) && (err != nil || string(folded) != name) {
			t.Errorf("%q gives %q, %v", name, folded, err)
		}
	})
}
