package store

import (
	"errors"
	"io"

	"github.com/bloomline/bloomline/internal/kinds/redisbloom"
)

// Fetch reads a whole dump from a server, Bloomline or RedisBloom, and returns
// the content of a filter file for it. scanDump calls that server's BF.SCANDUMP.
func Fetch(scanDump func(cursor int64) (next int64, data []byte, err error)) (io.WriterTo, error) {
	dump := remoteDump{scanDump: scanDump}
	first, err := dump.next()
	if err != nil {
		return nil, err
	}
	what, lacking, err := first.describe()
	if err != nil {
		return nil, err
	}
	e, err := creation{lack: lacking, description: what}.entry()
	if err != nil {
		return nil, err
	}
	for e.loading() {
		c, err := dump.next()
		if err != nil {
			return nil, err
		}
		if err := e.fill(c); err != nil {
			return nil, err
		}
	}
	if !first.ours {
		if err := dump.checkNotReplaced(what.base); err != nil {
			return nil, err
		}
	}
	switch {
	case e.base == nil:
		return e.filter, nil
	case !e.hasAdds():
		return &redisbloom.Filter{Base: e.base}, nil
	}
	return &redisbloom.Filter{Base: e.base, Later: e.filter}, nil
}

// remoteDump is a dump that is being read from a server.
type remoteDump struct {
	scanDump func(cursor int64) (next int64, data []byte, err error)
	cursor   int64
}

// next returns the next chunk, which must exist.
func (d *remoteDump) next() (chunk, error) {
	cursor, data, err := d.scanDump(d.cursor)
	if err != nil {
		return chunk{}, err
	}
	if cursor == 0 {
		return chunk{}, errors.New("the dump ended early; was the filter replaced?")
	}
	d.cursor = cursor
	return parseChunk(cursor, data)
}

// checkNotReplaced reads RedisBloom's header a second time, because its
// cursors do not notice when another filter takes the name during a dump.
func (d *remoteDump) checkNotReplaced(before *redisbloom.Header) error {
	d.cursor = 0
	first, err := d.next()
	if err != nil {
		return err
	}
	if now, _ := redisbloom.ParseHeader(first.body); now == nil || !now.Continues(before) {
		return errors.New("the filter was replaced during its dump")
	}
	return nil
}

// fill stores the next chunk directly, without a journal.
func (e *entry) fill(c chunk) error {
	if err := e.checkChunk(c); err != nil {
		return err
	}
	if !c.ours {
		return e.setSpan(e.base.Bytes-e.missingBytes, c.body)
	}
	if c.index != e.describe().pieces()-e.missingPieces {
		return errors.New("the server repeats a chunk")
	}
	return e.setPiece(c.index, c.body)
}
