//go:build !nommap

package mmap_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/mmap"
)

func mount(t *testing.T, source, target, system string, flags uintptr, options string) {
	t.Helper()
	if unix.Mount(source, target, system, flags, options) != nil {
		testenv.Missing(t, "the right to mount "+system)
	}
	t.Cleanup(func() { testenv.Check(t, unix.Unmount(target, unix.MNT_DETACH)) })
}

// inImage returns the path of a filter in the lower layer of an overlay.
func inImage(t *testing.T, options string) string {
	testenv.SkipIfShort(t)
	layers, merged := testenv.SmallDisk(t, 1<<20), t.TempDir() // an overlay cannot write to another
	for _, name := range []string{"lower", "upper", "work"} {
		testenv.Check(t, os.Mkdir(filepath.Join(layers, name), 0o700))
	}
	testenv.Check(t, mmap.Save(layers+"/lower/f.blf", holding(t, 100, 0)))
	time.Sleep(20 * time.Millisecond) // a file's times go in ticks
	mount(t, "overlay", merged, "overlay", 0,
		"lowerdir="+layers+"/lower,upperdir="+layers+"/upper,workdir="+layers+"/work"+options)
	return filepath.Join(merged, "f.blf")
}

func TestAWriterIsRefusedWhileAReaderHasTheImagesCopy(t *testing.T) {
	refusesWriter(t, inImage(t, ""))
	t.Run("after a copy of the metadata alone", func(t *testing.T) {
		path := inImage(t, ",metacopy=on")
		testenv.Check(t, os.Chmod(path, 0o600))
		refusesWriter(t, path)
	})
}

func refusesWriter(t *testing.T, path string) {
	stale := open(t, path)
	for range 2 { // the first try makes the copy
		if _, err := mmap.OpenShared[int64](path); !errors.Is(err, mmap.ErrInUse) {
			t.Fatalf("OpenShared: %v", err)
		}
	}
	testenv.Check(t, stale.Close())
	r := open(t, path)
	if testenv.Check(t, openShared(t, path).Add(1)); !r.Contains(1) {
		t.Error("a reader of the container's copy missed an add")
	}
}

func TestAFollowerOfAnImagesFileMeetsItsWriter(t *testing.T) {
	path := inImage(t, "")
	f := follow(t, path)
	testenv.Check(t, openShared(t, path).Add(1))
	f.awaitKey(t, 1)
}

func TestFollowReportsAReplacementOutsideABindMount(t *testing.T) {
	testenv.SkipIfShort(t)
	outside, inside := saved(t, holding(t, 10, 0)), saved(t, holding(t, 10))
	mount(t, outside, inside, "bind", unix.MS_BIND, "")
	early := follow(t, inside)
	testenv.Check(t, mmap.Save(outside, holding(t, 10, 1)))
	for _, f := range []*follower{early, follow(t, inside)} {
		testenv.Eventually(t, "a report", func() bool {
			err := f.last.Load()
			return err != nil && errors.Is(*err, fs.ErrNotExist)
		})
		if !errors.Is(f.Reload(), fs.ErrNotExist) || !f.Current().Contains(0) {
			t.Error("Reload hides the cause, or the old file is gone")
		}
	}
}
