package journal

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func load(dir string) (j *Journal, records []string, err error) {
	j, err = Open(dir, slog.New(slog.DiscardHandler), func(record []byte) error {
		records = append(records, string(record))
		return nil
	})
	return j, records, err
}

// expect opens the folder and checks its records.
func expect(t *testing.T, dir string, want ...string) *Journal {
	t.Helper()
	j, got, err := load(dir)
	testenv.Check(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	return j
}

func add(t *testing.T, j *Journal, records ...string) {
	t.Helper()
	for _, record := range records {
		testenv.Check(t, j.Append([]byte(record)))
	}
}

// sample returns a file with the records one to four, of which two and three are a group.
// Each record counts once the file reaches the corresponding offset in ends.
func sample() (stored []byte, ends []int) {
	stored = slices.Clone(fileHeader)
	for i, record := range []string{"one", "two", "three", "", "four"} {
		stored = appendFramed(stored, []byte(record), []uint32{0, flagMore, flagMore, 0, 0}[i])
		ends = append(ends, len(stored))
	}
	return stored, []int{ends[0], ends[3], ends[3], ends[4]}
}

func TestATornEndIsDropped(t *testing.T) {
	stored, ends := sample()
	for cut := fileHeaderSize; cut <= len(stored); cut++ {
		for _, zeros := range []int{0, 100} {
			torn := append(stored[:cut:cut], make([]byte, zeros)...)
			var got, want []string
			for i, record := range []string{"one", "two", "three", "four"} {
				if bytes.HasPrefix(torn, stored[:ends[i]]) {
					want = append(want, record)
				}
			}
			_, err := replay(bytes.NewReader(torn), func(record []byte) error {
				got = append(got, string(record))
				return nil
			})
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("cut at %d, then %d zeros: %q, %v", cut, zeros, got, err)
			}
		}
	}
}

func TestAppendsFollowATornEnd(t *testing.T) {
	dir := t.TempDir()
	stored, ends := sample()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "journal-0000000000"), stored[:ends[1]-1], 0o600))
	j := expect(t, dir, "one")
	add(t, j, "5")
	testenv.Check(t, j.Close())
	testenv.Check(t, expect(t, dir, "one", "5").Close())
}

// threeFiles makes a snapshot and two journals.
func threeFiles(t *testing.T) (dir string, paths []string) {
	dir = t.TempDir()
	j := expect(t, dir)
	add(t, j, "a", "b")
	cut, err := j.Rotate()
	testenv.Check(t, err)
	testenv.Check(t, j.Snapshot(cut, func(emit func([]byte) error) error {
		add(t, j, "c")
		return emit([]byte("ab"))
	}))
	cut, err = j.Rotate()
	testenv.Check(t, err)
	if err := j.Snapshot(cut, func(func([]byte) error) error { return os.ErrInvalid }); !errors.Is(err, os.ErrInvalid) {
		t.Fatal(err)
	}
	add(t, j, "d")
	testenv.Check(t, j.Close())
	paths, _ = filepath.Glob(filepath.Join(dir, "*-*"))
	if len(paths) != 3 {
		t.Fatalf("the folder has %q", paths)
	}
	return dir, paths
}

func TestDamageStopsTheStartAndNamesTheFile(t *testing.T) {
	dir, paths := threeFiles(t)
	refuses := func(what, name string) {
		t.Helper()
		if _, _, err := load(dir); err == nil || !strings.Contains(err.Error(), name) {
			t.Fatalf("%s %s: %v", name, what, err)
		}
	}
	for _, path := range paths {
		stored, err := os.ReadFile(path)
		testenv.Check(t, err)
		newest := strings.HasSuffix(path, "journal-0000000002")
		for i := range stored {
			if newest && i >= len(stored)-frameSize {
				break // its end mark, which is the last record
			}
			flipped := slices.Clone(stored)
			flipped[i] ^= 0x10
			testenv.Check(t, os.WriteFile(path, flipped, 0o600))
			refuses(fmt.Sprint("with a flip at ", i), path)
			if !newest {
				testenv.Check(t, os.WriteFile(path, stored[:i], 0o600))
				refuses(fmt.Sprint("cut at ", i), path)
			}
		}
		if !newest {
			testenv.Check(t, os.Remove(path))
			refuses("removed", path)
		}
		testenv.Check(t, os.WriteFile(path, stored, 0o600))
	}
	temporary := filepath.Join(dir, ".snapshot-0000000002.bloomline-left")
	testenv.Check(t, os.WriteFile(temporary, nil, 0o600))
	testenv.Check(t, expect(t, dir, "ab", "c", "d").Close())
	if _, err := os.Stat(temporary); err == nil {
		t.Error("a killed snapshot's temporary file is still there")
	}
}

func TestOneServerAFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "made", "here")
	j := expect(t, dir)
	if _, _, err := load(dir); err == nil || !strings.Contains(err.Error(), "another server") {
		t.Errorf("got %v", err)
	}
	testenv.Check(t, j.Close())
	testenv.Check(t, expect(t, dir).Close())
}

// faulty is a file that fails on demand, and knows what a power cut would leave.
type faulty struct {
	device
	full, failing   atomic.Bool
	written, synced atomic.Int64
}

var errDisk = errors.New("disk")

func (d *faulty) WriteAt(p []byte, at int64) (int, error) {
	if d.full.Load() {
		n, _ := d.device.WriteAt(p[:len(p)-1], at)
		return n, errDisk
	}
	d.written.Store(at + int64(len(p)))
	return d.device.WriteAt(p, at)
}

func (d *faulty) Sync() error {
	if d.failing.Load() {
		return errDisk
	}
	d.synced.Store(d.written.Load())
	return nil
}

func (d *faulty) clean() bool { return d.synced.Load() == d.written.Load() }

func onDisk(t *testing.T, dir string) (*Journal, *faulty) {
	j := expect(t, dir)
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	d := &faulty{device: j.file}
	j.file = d
	return j, d
}

func TestFullDisk(t *testing.T) {
	dir := t.TempDir()
	j, d := onDisk(t, dir)
	d.full.Store(true)
	if j.Append(bytes.Repeat([]byte("lost"), 100)) == nil {
		t.Fatal("a write to a full disk worked")
	}
	d.full.Store(false)
	add(t, j, "a")
	testenv.Check(t, j.Close())
	testenv.Check(t, expect(t, dir, "a").Close())
}

// TestAFullDiskSplitsNoGroup has a disk that refuses writes into reserved space.
func TestAFullDiskSplitsNoGroup(t *testing.T) {
	group := []string{"a", "b", "c"}
	for failing := range group {
		for _, spaceReturns := range []bool{false, true} {
			dir := t.TempDir()
			j, d := onDisk(t, dir)
			j.Begin(Reservation{Records: 3, Bytes: 3})
			for i, record := range group {
				d.full.Store(i == failing)
				if err := j.Append([]byte(record)); (err != nil) != (failing == 0) {
					t.Errorf("no space for record %d; record %d: %v", failing, i, err)
				}
			}
			d.full.Store(true)
			if failing > 0 && (j.Commit() == nil || j.Ready() == nil) {
				t.Error("a group that is not stored could be acknowledged")
			}
			d.full.Store(!spaceReturns)
			testenv.Check(t, j.Close())
			var want []string
			if failing > 0 && spaceReturns {
				want = group
			}
			testenv.Check(t, expect(t, dir, want...).Close())
		}
	}
}

// cramped is a file of limited size, on a file system that sets no space aside.
type cramped struct {
	device
	limit int64
}

func (cramped) Allocate(_, _ int64) error { return errors.ErrUnsupported }

func (c cramped) WriteAt(p []byte, at int64) (int, error) {
	if at+int64(len(p)) > c.limit {
		return 0, errDisk
	}
	return c.device.WriteAt(p, at)
}

func TestAGroupThatCannotReserveTriesItsSpaceFirst(t *testing.T) {
	dir := t.TempDir()
	j, d := onDisk(t, dir)
	d.device = cramped{d.device, 3 * stride}
	for size, want := range map[int64]error{3 * stride: errDisk, 2 * stride: nil} {
		j.Begin(Reservation{Records: 2, Bytes: size, Grows: true})
		if err := j.Append([]byte("first")); !errors.Is(err, want) {
			t.Errorf("a group of %d bytes: %v", size, err)
		}
		testenv.Check(t, j.Commit())
	}
	testenv.Check(t, j.Close())
	testenv.Check(t, expect(t, dir, "first").Close())
}

func TestSyncs(t *testing.T) {
	j, d := onDisk(t, t.TempDir())
	add(t, j, "asked for")
	if err := j.Sync(); err != nil || !d.clean() {
		t.Errorf("Sync left records behind: %v", err)
	}
	add(t, j, "late")
	j.mu.Lock()
	j.oldestUnsynced = j.oldestUnsynced.Add(-time.Second)
	j.mu.Unlock()
	if err := j.CatchUp(); err != nil || !d.clean() {
		t.Errorf("CatchUp let a late record go: %v", err)
	}
	add(t, j, "unasked")
	testenv.Eventually(t, "the regular sync", d.clean)

	d.failing.Store(true)
	add(t, j, "doomed")
	first := j.Sync()
	d.failing.Store(false)
	for _, err := range []error{first, j.Sync(), j.CatchUp(), j.Ready(), j.Append([]byte("x")), j.Close()} {
		if !errors.Is(err, errDisk) {
			t.Errorf("after a failed sync: %v", err)
		}
	}
}

func FuzzReplay(f *testing.F) {
	stored, _ := sample()
	f.Add(stored)
	f.Fuzz(func(t *testing.T, stored []byte) {
		collect := func(into *[]byte) func([]byte) error {
			return func(record []byte) error {
				*into = append(*into, record...)
				return nil
			}
		}
		var all, kept []byte
		whole, err := replay(bytes.NewReader(stored), collect(&all))
		if err != nil {
			return
		}
		again, err := replay(bytes.NewReader(stored[:whole.size]), collect(&kept))
		if err != nil || again != whole || !bytes.Equal(all, kept) {
			t.Fatalf("%+v, and without the torn end %+v, %v", whole, again, err)
		}
	})
}
