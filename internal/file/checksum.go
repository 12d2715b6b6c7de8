package file

import (
	"errors"
	"runtime"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/bloomline/bloomline/internal/mem"
)

const (
	// pieceSize is the unit in which a file is hashed and written. Pieces let every core help
	// to verify, and Linux caches a file in huge pages only if it is written in such units.
	pieceSize = mem.HugePage

	// liveMark is the trailer of a live file, in place of a checksum. Being one word, it
	// can be swapped for the checksum atomically, in memory and on disk.
	liveMark = 0x4556494c4556494c // "LIVELIVE"
)

// checksum returns the hash of the hashes of body's pieces.
func checksum(body []byte) (uint64, error) {
	pieces := (len(body) + pieceSize - 1) / pieceSize
	sums := make([]byte, 8*pieces)
	hash := func(from, to int) error {
		return mem.Guard(func() error {
			for i := from; i < to; i++ {
				rest := body[i*pieceSize:]
				le.PutUint64(sums[8*i:], xxh3.Hash(rest[:min(len(rest), pieceSize)]))
			}
			return nil
		})
	}
	workers := min(runtime.GOMAXPROCS(0), pieces)
	faults := make([]error, workers)
	var others sync.WaitGroup
	for w := 1; w < workers; w++ {
		others.Go(func() { faults[w] = hash(w*pieces/workers, (w+1)*pieces/workers) })
	}
	faults[0] = hash(0, pieces/workers) // here, so that a small file starts no goroutine
	others.Wait()
	if errors.Join(faults...) != nil {
		return 0, ErrTruncated
	}
	return xxh3.Hash(sums), nil
}
