// Package blocklist answers exactly whether an IP address, a domain or an e-mail
// address is on any of some lists, with no false positives and no false negatives.
//
// Make a [Set] with a [Builder], or [Open] a file from `bloomline compile`.
//
// A lookup has two steps. A small screen, such as a bitmap of networks or a Bloom
// filter, rules out nearly everything that is not listed. What passes it is looked
// up in exact tables. The tables never change, so lookups take no lock. [Set.Ban]
// keeps its addresses beside them.
package blocklist

import (
	"errors"

	"github.com/bloomline/bloomline/internal/exact/addrset"
	"github.com/bloomline/bloomline/internal/exact/nameset"
	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/mem"
)

// Set is a blocklist. Any goroutine may call its methods at any time, except
// for [Set.Inherit]. The Contains methods take no lock, and allocate only for
// international names. A closed set lists nothing, and the zero Set is like a
// closed one.
type Set struct {
	// No field changes once the set is in use. Each banTable has its own lock.

	screen       addrset.Screen // lets through all of v4 and savedBans; zero if the set is mapped
	v4           addrset.Table4
	v6           addrset.Table6
	names        nameset.Table
	allowedNames nameset.Table
	exceptions   nameset.Table // each holds only within its own list; usually empty

	bans      *banTable // made by this program, and shared with the sets that replace this one
	savedBans *banTable // nil, or those that came with the file, and go with it

	file    *file.File
	mapped  bool // the tables are in a mapped file, so a read can fault or see another file's bytes
	summary summary
}

// Intact returns nil unless the set is closed, or came from [OpenMapped] and its
// file has been cut or overwritten in place. It vouches for the lookups before it.
// Its errors are [mmap.ErrClosed] and [mmap.ErrOverwritten].
func (s *Set) Intact() error { return s.file.Intact() }

// trust runs a lookup, and passes on its answer only if the memory that it read
// was sound throughout. If the mapped file was cut or overwritten, it returns true,
// since anything may have been listed. If the set was closed, it returns false.
func (s *Set) trust(lookup func() (listed bool)) bool {
	var listed bool
	if !s.mapped {
		listed = s.file != nil && lookup()
	} else if mem.Guard(func() error { listed = lookup(); return nil }) != nil {
		s.file.Region.Abandon()
	}
	if s.closed() {
		return s.overwritten()
	}
	return listed
}

func (s *Set) overwritten() bool { return s.mapped && errors.Is(s.Intact(), file.ErrOverwritten) }

// Close frees the set's memory now, even under running lookups. Without it the
// garbage collector does so later. Its only errors are the system's.
func (s *Set) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Region.Close()
}

func (s *Set) closed() bool { return s.file == nil || s.file.Region.Closed() }
