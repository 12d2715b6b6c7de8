package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// fillDisk takes every free block, as another program might.
func fillDisk(t *testing.T, dir string) {
	if err := os.WriteFile(filepath.Join(dir, "rest"), make([]byte, 4<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
}

func TestAFullDiskTakesDeletionsAfterASnapshot(t *testing.T) {
	dir, name := testenv.SmallDisk(t, 3<<20), bytes.Repeat([]byte("a"), maxName)
	c := open(t, config(dir))
	defer func() { testenv.Check(t, c.Close()) }()
	c.must(func() error { return c.Reserve(name, Spec{1, 0.01, 2}) })
	testenv.Check(t, c.Save())
	fillDisk(t, dir)
	c.must(func() error { _, err := c.Delete([][]byte{name}); return err })
}

func TestAFullDiskFreesExpiredFilters(t *testing.T) {
	dir, name := testenv.SmallDisk(t, 3<<20), bytes.Repeat([]byte("a"), maxName)
	c := open(t, config(dir))
	defer func() { testenv.Check(t, c.Close()) }()
	c.must(func() error {
		err := errors.Join(c.Reserve(name, Spec{1, 0.01, 2}), c.SetExpiry(name, 1), c.Reserve([]byte("b"), exact))
		fillDisk(t, dir)
		for full := false; !full; { // until only the reserve is left
			full = c.SetExpiry([]byte("b"), Never) != nil
		}
		return err
	})
	c.reap()
	c.must(func() error {
		if c.names().byName[string(name)] != nil {
			return errors.New("the expired filter is still held")
		}
		return nil
	})
}

func TestChangesStayInTheirReservation(t *testing.T) {
	c, name, other := openTemp(t), bytes.Repeat([]byte("a"), maxName), bytes.Repeat([]byte("b"), maxName)
	fits := func(reservation Reservation, change func() error) {
		t.Helper()
		const frame = 12
		before := c.stats().Journal
		c.must(func() error {
			var refused error
			err := c.Atomically(reservation, func() { refused = change() })
			return errors.Join(err, refused)
		})
		if written := c.stats().Journal - before; written > reservation.Bytes+(reservation.Records+1)*frame {
			t.Errorf("%d bytes in %+v", written, reservation)
		}
	}
	for n, spec := range map[int]Spec{1: exact, 50: {1, 1e-9, 1}, 5000: exact} {
		fits(ReservationToAdd(name, n), func() error {
			_, err := c.Add(name, spec, items(0, n), make([]bool, n), &c.scratch)
			return err
		})
		fits(ReservationToDelete(nil), c.Clear)
	}
	both := [][]byte{name, other}
	fits(ReservationToChange(both[:1]), func() error { return c.Reserve(name, exact) })
	fits(ReservationToChange(both[:1]), func() error { return c.SetExpiry(name, Never) })
	fits(ReservationToChange(both), func() error { return c.Rename(name, other) })
	for _, chunk := range c.dump(string(other), func() {}) {
		fits(ReservationToChange([][]byte{name, chunk}), func() error { return c.Load(name, 1, chunk) })
	}
	fits(ReservationToDelete(both), func() error { _, err := c.Delete(both); return err })
}
