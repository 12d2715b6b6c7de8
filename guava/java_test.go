package guava

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
	"github.com/bloomline/bloomline/internal/test/testjava"
)

// peer is a running testdata/Peer.java, which works on the file at path.
type peer struct {
	jobs    io.Writer
	replies *bufio.Reader
	path    string
}

func startPeer(t *testing.T) *peer {
	java, jar := testjava.Guava(t)
	cmd := exec.Command(java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-cp", jar, filepath.Join("testdata", "Peer.java"))
	cmd.Stderr = os.Stderr
	jobs, err := cmd.StdinPipe()
	testenv.Check(t, err)
	replies, err := cmd.StdoutPipe()
	testenv.Check(t, err)
	testenv.Start(t, cmd)
	return &peer{jobs, bufio.NewReader(replies), filepath.Join(t.TempDir(), "filter.bin")}
}

// run returns the positives that Guava listed, and the file that it wrote.
func (p *peer) run(t *testing.T, job string) (positives string, file []byte) {
	t.Helper()
	_, err := fmt.Fprintln(p.jobs, job, p.path)
	testenv.Check(t, err)
	positives, err = p.replies.ReadString('\n')
	testenv.Check(t, err)
	file, err = os.ReadFile(p.path)
	testenv.Check(t, err)
	return strings.TrimSpace(positives), file
}

func TestRealGuava(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
	java := startPeer(t)
	t.Run("int", func(t *testing.T) { passBothWays(t, java, "int", Int(), intKey) })
	t.Run("long", func(t *testing.T) { passBothWays(t, java, "long", Long(), longKey) })
	t.Run("utf8", func(t *testing.T) { passBothWays(t, java, "utf8", UTF8(), stringKey) })
	t.Run("utf16", func(t *testing.T) { passBothWays(t, java, "utf16", UTF16(), stringKey) })
	t.Run("bytes", func(t *testing.T) { passBothWays(t, java, "bytes", Bytes(), bytesKey) })
	t.Run("sizes", func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 200 {
			capacity, rate := uint64(i*i), 0.5*math.Pow(10, -12*random.Float64())
			f, err := New(Int(), capacity, rate)
			testenv.Check(t, err)
			_, file := java.run(t, fmt.Sprintf("create int %d %v 0 0 0", capacity, rate))
			if !bytes.Equal(file, testenv.Bytes(t, f)) {
				t.Errorf("%d keys at %v: we chose %+v, and Guava's header is %x",
					capacity, rate, f.Info(), file[:headerSize])
			}
		}
	})
}

func passBothWays[K any](t *testing.T, java *peer, name string, funnel Funnel[K], key func(int) K) {
	add := func(f *Filter[K], from, to int) {
		for i := from; i < to; i++ {
			f.Add(key(i))
		}
	}
	// Guava reads our file with keys 0 to 3999, and adds a thousand, as we do.
	handOver := func(f *Filter[K]) {
		testenv.Check(t, os.WriteFile(java.path, testenv.Bytes(t, f), 0o666))
		theirs, file := java.run(t, "read "+name+" - - 4000 5000 20000")
		add(f, 4000, 5000)
		ours := positives(t, f, key, 0, 20000)
		if len(ours) <= 5000 || fmt.Sprint(ours) != theirs || !bytes.Equal(file, testenv.Bytes(t, f)) {
			t.Errorf("%+v: Guava's answers or bytes differ from ours", f.Info())
		}
	}

	theirs, _ := java.run(t, "create "+name+" 5000 0.02 0 3000 20000")
	f, err := ReadFile(java.path, funnel)
	testenv.Check(t, err)
	if fmt.Sprint(positives(t, f, key, 0, 20000)) != theirs {
		t.Error("our answers from Guava's file differ from its own")
	}
	add(f, 3000, 4000)
	handOver(f)

	for _, strategy := range []Strategy{Mitz32, Mitz64} {
		f, err := NewWithStrategy(funnel, 5000, 0.005, strategy)
		testenv.Check(t, err)
		add(f, 0, 4000)
		handOver(f)
	}
}
