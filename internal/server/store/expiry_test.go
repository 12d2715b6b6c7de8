package store

import (
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestNoFilterExpiresWhileTheLockIsHeld(t *testing.T) {
	c, name := openTemp(t), []byte("f")
	c.fill("f", exact, items(0, 1))
	c.must(func() error {
		testenv.Check(t, c.SetExpiry(name, time.Now().UnixMilli()+1))
		time.Sleep(3 * time.Millisecond)
		return c.SetExpiry(name, time.Now().UnixMilli()+1)
	})
	time.Sleep(3 * time.Millisecond)
	if found, err := c.contains("f", items(0, 1)); err != nil || found[0] {
		t.Errorf("a lookup after the expiry: %v, %v", found, err)
	}
}

func TestExpiryFreesMemory(t *testing.T) {
	c := openTemp(t)
	for i, name := range items(0, 20) {
		c.fill(string(name), exact, items(0, 50))
		c.must(func() error { return c.SetExpiry(name, time.Now().UnixMilli()+int64(i%3)) })
	}
	testenv.Eventually(t, "the reaper", func() bool { return c.stats().Memory == 0 })
	c.restart()
	if c.stats().Memory != 0 || c.stats().Counts[0] != (Count{}) {
		t.Errorf("%+v", c.stats())
	}
}
