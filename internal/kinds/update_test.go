package kinds

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/bloomline/bloomline/internal/core"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

// recorder keeps what passes it.
type recorder struct {
	size   int64
	loaded bytes.Buffer
}

func (r *recorder) Load(src io.Reader, size int64, load func(io.Reader) error) error {
	r.size = size
	return load(io.TeeReader(src, &r.loaded))
}

func TestLoadShowsItsProgress(t *testing.T) {
	hashing, err := core.NewHashing[string](nil)
	testenv.Check(t, err)
	shape, err := core.Plan(100, 0.01)
	testenv.Check(t, err)
	f, err := New(file.Filter, hashing, shape)
	testenv.Check(t, err)
	defer f.Close()
	path, before := filepath.Join(t.TempDir(), "f.blf"), testenv.Bytes(t, f)
	testenv.Check(t, os.WriteFile(path, before, 0o666))

	var seen recorder
	loaded, err := Load(path, &seen)
	testenv.Check(t, err)
	defer loaded.Close()
	if seen.size != int64(len(before)) || !bytes.Equal(seen.loaded.Bytes(), before) {
		t.Errorf("of %d bytes, it announced %d and loaded %d", len(before), seen.size, seen.loaded.Len())
	}
}

// The server would report a stored bound as the count, which would then fall after an add.
func TestCheckCapacityStoresNoEstimate(t *testing.T) {
	shape, err := core.Plan(2000, 0.01)
	testenv.Check(t, err)
	f, err := New(file.Filter, file.Hashing{Keys: file.Text}, shape)
	testenv.Check(t, err)
	defer f.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		testenv.Check(t, f.Add([]uint64{random.Uint64()}))
	}
	f.Count = 0 // as in a large file
	testenv.Check(t, f.CheckCapacity())
	_, layers, err := f.Layers()
	testenv.Check(t, err)
	if count := layers.Layout().Count(); count < 980 || count > 1020 {
		t.Errorf("it counts %d of 1000 keys", count)
	}
}
