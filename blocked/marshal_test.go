package blocked_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"github.com/bloomline/bloomline/blocked"
	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

func TestMarshalledFiltersComeBackWhole(t *testing.T) {
	f, err := blocked.New[string](1000, 0.01, blocked.IgnoreCase())
	testenv.Check(t, err)
	f.Add("Ada")
	for i, back := range testenv.RoundTrips(t, f) {
		sameFile := bytes.Equal(testenv.Bytes(t, back), testenv.Bytes(t, f))
		if !sameFile || !back.Contains("ADA") || !back.AddIfAbsent("Bob") {
			t.Errorf("round trip %d changed the filter", i)
		}
	}
	if err := new(blocked.Filter[int]).UnmarshalBinary(testenv.Bytes(t, f)); !errors.Is(err, mmap.ErrKeyKind) {
		t.Errorf("text keys as integers: %v", err)
	}
	if json.Unmarshal([]byte("{}"), f) == nil {
		t.Error("{} unmarshals")
	}
}

func TestAZeroFilterActsAsAClosedOne(t *testing.T) {
	testenv.CallZero[blocked.Filter[string]](t)
	testenv.CallZero[blocked.Filter[uint64]](t)
	var f blocked.Filter[uint64]
	found := make([]bool, 2)
	if !f.Contains(1) || f.AddIfAbsent(1) || f.ContainsBatch([]uint64{1, 2}, found) != 2 || !found[1] {
		t.Error("it rules a key out")
	}
	if _, err := json.Marshal(f); !errors.Is(err, mmap.ErrClosed) {
		t.Errorf("marshalling: %v", err)
	}
}
