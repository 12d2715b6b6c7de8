// Package mmap keeps filters in files: it saves them atomically, opens them
// without a copy, shares them between processes, and follows a path as new
// files arrive.
//
// Replace a file that others have open by renaming a new one over it, as Save
// does. Once a mapped file is written over in place, as cp does, its readers say
// "maybe" to every key, and their Intact says why. For that, on Linux the first
// mapping installs a handler of SIGBUS, which passes on all faults but its own.
//
// Systems other than Unix read files into memory, and have no shared adds.
package mmap

import (
	"io"

	"github.com/bloomline/bloomline/internal/file"
	"github.com/bloomline/bloomline/internal/file/disk"
	"github.com/bloomline/bloomline/internal/mem"
)

// Errors that errors.Is can tell apart, for files of every kind.
var (
	ErrMagic       = file.ErrMagic       // not a Bloomline file
	ErrVersion     = file.ErrVersion     // written by a newer release
	ErrKind        = file.ErrKind        // a blocklist opened as a filter, say
	ErrKeyKind     = file.ErrKeyKind     // integers opened as strings, say
	ErrTruncated   = file.ErrTruncated   // shorter than its header says
	ErrChecksum    = file.ErrChecksum    // a byte has changed
	ErrMalformed   = file.ErrMalformed   // impossible contents, or bytes after the end
	ErrInUse       = disk.ErrInUse       // Save found a shared writer, or OpenShared a reader that would miss its keys
	ErrChanged     = disk.ErrChanged     // something else replaced the file during Save
	ErrClosed      = file.ErrClosed      // used after Close
	ErrOverwritten = file.ErrOverwritten // cut or written over in place while mapped; also an ErrTruncated
	ErrTooLarge    = mem.ErrTooLarge     // more memory than the system would give
)

// Option changes how a file, of any kind, is opened or followed.
type Option = file.Option

// SkipVerify opens a file without reading its data, in constant time. The
// header is still checked, but damage to the data goes unseen and can make
// added keys look absent.
func SkipVerify() Option { return func(o *file.Options) { o.SkipVerify = true } }

// Save replaces the file at path with what src writes. Whatever happens, the
// path holds the whole old file or the whole new one, which is on disk when Save
// returns and has the old one's permissions. Saves to one path take turns.
//
// It returns src's error, an error of the file system, ErrInUse while the file is open
// for shared adds, or ErrChanged if something else replaced the file meanwhile.
func Save(path string, src io.WriterTo) error { return disk.Replace(path, src) }
