// Package disk locks files, replaces them atomically and reserves their space.
// It knows nothing of what they hold.
//
// A file is changed in one of two ways, which exclude each other. Shared writers add to it in
// place, and each holds its shared lock. An [Update] holds its exclusive lock, writes a
// temporary file beside it, syncs that, and renames it over the file.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

var (
	// ErrInUse reports a lock that someone else holds.
	ErrInUse = errors.New("another writer has the file open")
	// ErrBusy is the ErrInUse that ends by itself: an update has the file, or a
	// shared writer that is sealing it.
	ErrBusy = fmt.Errorf("%w", ErrInUse)
	// ErrChanged reports a file that was replaced or written during an update, by
	// something that takes no lock.
	ErrChanged = errors.New("something else replaced or changed the file meanwhile, and its version stays")
)

// Update is the sole right to replace a file.
//
// Its temporary file has a fixed name and is locked. That makes updates of one path take
// turns, and lets the next one clear away what a killed one left. On Linux the file has
// that name only for a moment at the start and at the end, and a claim stands in for it in
// between (see unnamed_linux.go). On Windows a second file is the lock.
type Update struct {
	path string
	mode fs.FileMode

	mu      sync.Mutex  // guards the rest, so that Abort may come at any time
	temp    *os.File    // nil once the update is over
	unnamed bool        // temp has no name in the folder
	claim   *claim      // nil except on Linux
	lock    *os.File    // nil except on Windows
	old     *os.File    // locked against shared writers; nil if there is none to lock
	seen    fs.FileInfo // the file that is to be replaced; nil if there was none
}

// Replace writes src to path, atomically and durably.
func Replace(path string, src io.WriterTo) error {
	u, err := Begin(path)
	if err != nil {
		return err
	}
	return u.Commit(src)
}

// Begin waits for other updates of path, and then keeps them and shared writers
// out until Commit or Abort. It returns ErrInUse if a shared writer is there,
// whose keys would go to a deleted file.
func Begin(path string) (*Update, error) { return begin(path, true) }

// TryBegin is Begin, but returns ErrBusy where Begin would wait.
func TryBegin(path string) (*Update, error) { return begin(path, false) }

func begin(path string, wait bool) (*Update, error) {
	target, err := resolve(path)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(target); err == nil {
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s: not a regular file", path)
		}
		mode = info.Mode().Perm() | 0o600
	}
	u := &Update{path: target, mode: mode}
	for {
		err := u.acquire(wait)
		if err == nil {
			return u, nil
		}
		// The holder may need the temporary file before it lets go, so wait without it.
		u.Abort()
		if !wait || !errors.Is(err, ErrBusy) {
			return nil, u.failure(err)
		}
		// Poll. Waiting in flock would take a shared lock, which others would mistake for a writer's.
		time.Sleep(10 * time.Millisecond)
	}
}

// acquire makes one attempt to take all the locks of an update.
func (u *Update) acquire(wait bool) (err error) {
	if u.lock, err = openLockFile(u.path, u.mode); err != nil {
		return err
	}
	u.claim = claimOn(u.path)
	if u.claim.isTaken() {
		return ErrBusy
	}
	if err := u.createNamed(wait); err != nil {
		return err
	}
	// Check again. Now that we hold the named file, nobody can make a new claim.
	if u.claim.isTaken() {
		return ErrBusy
	}
	if u.old, err = excludeWriters(u.path); err != nil {
		return err
	}
	u.noteCurrent()
	u.dropName()
	return nil
}

// createNamed creates and locks the temporary file under its fixed name.
func (u *Update) createNamed(wait bool) (err error) {
	u.temp, err = createTemp(tempPath(u.path), u.mode, wait)
	if errors.Is(err, ErrInUse) {
		return ErrBusy
	}
	if err != nil {
		return err
	}
	// Whoever may update the file must be able to wait for this one's lock.
	_ = u.inherit(0o600) // replace tries again, and reports a failure
	return nil
}

// dropName swaps the temporary file, which is still empty, for an unnamed one if it can.
func (u *Update) dropName() {
	if !u.claim.take() {
		return
	}
	if unnamed := createUnnamed(tempPath(u.path), u.mode); unnamed != nil {
		discard(u.temp)
		u.temp, u.unnamed = unnamed, true
	}
}

func (u *Update) failure(err error) error {
	// The temporary file's name means nothing to a user, unless it is in the way.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Op != "remove" {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", u.path, err)
}

// resolve follows links, so that the file is replaced and they stay.
func resolve(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return target, err
	}
	next, err := os.Readlink(path)
	if err != nil {
		return path, nil // a new file
	}
	if !filepath.IsAbs(next) {
		folder, _ := filepath.Split(path)
		next = folder + next
	}
	return resolve(next)
}

// tempPath is also how the processes of other releases find the lock, so it never changes.
func tempPath(path string) string {
	const longest = 200 // leaves space for the suffix in a name of 255 bytes
	folder, name := filepath.Split(path)
	return folder + "." + strings.ToValidUTF8(name[:min(len(name), longest)], "") + ".bloomline-draft"
}

// Commit makes what src writes the file, and ends the update. It returns
// ErrChanged rather than undo an mv or a cp that came after Begin.
func (u *Update) Commit(src io.WriterTo) error {
	defer u.Abort()
	return u.replace(src)
}

// Save is Commit, but the update goes on unless it fails.
func (u *Update) Save(src io.WriterTo) error {
	err := u.replace(src)
	if err == nil {
		err = u.renewTemp()
	}
	if err != nil {
		u.Abort()
	}
	return err
}

// renewTemp makes a temporary file for the next save.
func (u *Update) renewTemp() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if err := u.createNamed(true); err != nil {
		return err
	}
	u.dropName()
	return nil
}

// replace puts what src writes in the file's place, and returns when that is durable.
func (u *Update) replace(src io.WriterTo) error {
	if err := u.writeAndPublish(src); err != nil {
		return u.failure(err)
	}
	folder, _ := filepath.Split(u.path)
	return SyncFolder(folder + ".")
}

// writeAndPublish does not hold mu while it writes, so that Abort can interrupt it.
func (u *Update) writeAndPublish(src io.WriterTo) error {
	u.mu.Lock()
	temp, unnamed := u.temp, u.unnamed
	err := u.inherit(0)
	u.mu.Unlock()
	if err != nil {
		return err
	}
	if _, err := src.WriteTo(temp); err != nil {
		return err
	}
	if err := temp.Sync(); err != nil {
		return err
	}
	if err := u.publish(); err != nil {
		return err
	}
	if unnamed {
		return temp.Sync() // again, since linking it has changed its count of links
	}
	return nil
}

// inherit gives the temporary file the old one's owner and permissions, and extra ones.
func (u *Update) inherit(extra fs.FileMode) error {
	if u.temp == nil {
		return fs.ErrClosed
	}
	old, err := os.Stat(u.path)
	if err != nil {
		return nil // a new file
	}
	inheritOwner(u.temp, old)
	if err := inheritACL(u.temp, u.path); err != nil {
		return err
	}
	return u.temp.Chmod(old.Mode().Perm() | extra)
}

// publish renames the temporary file over the file.
func (u *Update) publish() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.temp == nil {
		return fs.ErrClosed
	}
	if u.unnamed {
		if err := link(u.temp); err != nil {
			return err
		}
		u.unnamed = false
	}
	if err := rename(u.temp, u.path, u.checkUnchanged); err != nil {
		return err
	}
	// The temporary file is the file now, and its lock keeps others out as the old one's did.
	if u.old != nil {
		UnlockAndClose(u.old)
	}
	u.old, u.temp = u.temp, nil
	u.noteCurrent()
	return nil
}

// noteCurrent records which file is at the path now.
func (u *Update) noteCurrent() {
	u.seen, _ = os.Stat(u.path)
	os.SameFile(u.seen, u.seen) // on Windows, the first comparison is what reads the file's identity
}

// checkUnchanged returns ErrChanged if the file has been replaced or written since noteCurrent.
func (u *Update) checkUnchanged() error {
	if now, err := os.Stat(u.path); err == nil && !Unchanged(u.seen, now) {
		return ErrChanged
	}
	return nil
}

// Unchanged reports whether two looks at a path found one file, not written in between.
func Unchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}

// Abort ends the update, if it is not over, and leaves the file as it was. Any
// goroutine may call it.
func (u *Update) Abort() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.old != nil {
		UnlockAndClose(u.old)
	}
	if u.unnamed {
		u.temp.Close()
	} else if u.temp != nil {
		discard(u.temp)
	}
	u.claim.release()
	if u.lock != nil {
		u.lock.Close()
	}
	u.temp, u.unnamed, u.old, u.claim, u.lock = nil, false, nil, nil, nil
}
