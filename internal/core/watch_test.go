package core

import (
	"testing"

	"github.com/bloomline/bloomline/internal/mem"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// The kernels compare the watch themselves. Cutting a real file cannot test that under an
// emulator, so this test changes each watched word as a cut or an overwrite would.
func TestCallsForOneKeyHeedEveryWatchedWord(t *testing.T) {
	for name, change := range map[string]func(*mem.Watch){
		"nothing": nil,
		"Want":    func(w *mem.Watch) { w.Want.Add(2) },
		"Word":    func(w *mem.Watch) { *w.Word++ },
		"Canary":  func(w *mem.Watch) { w.Tail.Canary = 0 },
		"Last":    func(w *mem.Watch) { w.Tail.Last = 0 },
	} {
		f, err := New[uint64](1000, 0.01, []Option{WithSeed(testSeed)})
		testenv.Check(t, err)
		const word, canary = 0x1230, 0x4561
		watch := f.Table.Region().Watch()
		watch.Word, watch.Tail = new(uint64(word)), &mem.Tail{Last: 1, Canary: canary}
		watch.Want.Store(word ^ canary)
		isOpen := change == nil
		if !isOpen {
			change(watch)
		}

		for call, trustsTheBits := range map[string]bool{
			"Contains":        !f.Contains(1),
			"Add":             f.Add(2),
			"AddAtomic":       f.AddAtomic(3),
			"Table.Contains":  !f.Table.Contains(f.Hash(4)),
			"Table.Add":       f.Table.Add(f.Hash(5)),
			"Table.AddAtomic": f.Table.AddAtomic(f.Hash(6)),
		} {
			if trustsTheBits != isOpen {
				t.Errorf("after a change to %s, %s trusts the bits: %t", name, call, trustsTheBits)
			}
		}
	}
}
