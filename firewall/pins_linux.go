package firewall

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/bloomline/bloomline/internal/exact/bpf"
)

// pins is the folder of pins, open and locked for the length of one call. The folder holds:
//
//	bans, ban_owners, ban_screen   shared by all interfaces, and kept while any ban is in force
//	flows                          shared by the interfaces that pass replies
//	if-NAMESPACE-INDEX/in          the XDP link, pinned first and unpinned last
//	if-NAMESPACE-INDEX/out         the tcx link
//	if-NAMESPACE-INDEX/counters
//	if-NAMESPACE-INDEX/recent
//
// The blocklist's tables and the label are not pinned. They are bound to a link's program,
// so replacing the program replaces them all in one step.
type pins struct {
	dir    string      // empty if the folder does not exist
	opened []io.Closer // closed when the call ends
}

const (
	bansPin      = "bans"
	banOwnersPin = "ban_owners"
	banScreenPin = "ban_screen"
	flowsPin     = "flows"
	inPin        = "in"
	outPin       = "out"
)

// withPins runs use while no other call has the folder. Closing what use has opened
// also detaches any link that it has not pinned.
func (f Firewall) withPins(mode folderMode, use func(*pins) error) error {
	if err := checkHost(); err != nil {
		return err
	}
	p := &pins{dir: cmp.Or(f.Dir, DefaultDir)}
	defer func() {
		for _, object := range slices.Backward(p.opened) {
			object.Close()
		}
	}()
	err := p.lock(mode)
	if err == nil {
		err = use(p)
	}
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("%w; the firewall needs the host's own root, "+
			"which a user namespace or a container's default profile does not give", err)
	}
	return err
}

func (p *pins) closeLater(object io.Closer) { p.opened = append(p.opened, object) }

// lock waits until no other call has the folder. If there is no folder, it empties p.dir.
func (p *pins) lock(mode folderMode) error {
	if err := checkFileSystem(p.dir); err != nil {
		return err
	}
	if mode == createFolder {
		if err := os.MkdirAll(p.dir, 0o700); err != nil {
			return err
		}
	}
	folder, err := os.Open(p.dir)
	if errors.Is(err, fs.ErrNotExist) {
		// A first load may start right now. This call holds no lock, so it must not see that load's pins.
		p.dir = ""
		return nil
	}
	if err != nil {
		return err
	}
	p.closeLater(folder)
	for {
		err := unix.Flock(int(folder.Fd()), unix.LOCK_EX)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (p *pins) newMap(spec *ebpf.MapSpec) (*ebpf.Map, error) {
	m, err := ebpf.NewMap(spec)
	if err == nil {
		p.closeLater(m)
	}
	return m, err
}

// pinnedMap opens a map in a folder, and makes it if it is not there. A map named bl_flows has the pin flows.
func (p *pins) pinnedMap(folder string, spec *ebpf.MapSpec) (*ebpf.Map, error) {
	path := filepath.Join(folder, strings.TrimPrefix(spec.Name, "bl_"))
	m, err := ebpf.LoadPinnedMap(path, nil)
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		m, err = ebpf.NewMap(spec)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.closeLater(m)
	if isNew {
		return m, m.Pin(path)
	}
	if err := spec.Compatible(m); err != nil {
		return nil, fmt.Errorf("%s is not ours: %w", path, err)
	}
	return m, nil
}

// removeUnused removes the pins that no link uses, as an unload or a failed load leaves them.
// Bans in force stay.
func (p *pins) removeUnused() error {
	folders, err := p.interfaceFolders()
	anyLoaded := false
	for _, folder := range folders {
		if isMissing(filepath.Join(folder, inPin)) {
			err = errors.Join(err, os.RemoveAll(folder))
		} else {
			anyLoaded = true
		}
	}
	if anyLoaded || err != nil {
		return err
	}
	return p.removeSharedMaps()
}

// removeSharedMaps removes the flows, and the maps of bans too if no ban is in force.
func (p *pins) removeSharedMaps() error {
	unused := []string{flowsPin}
	err := p.withBans(func(bans *bpf.Bans) error {
		inForce, err := bans.Any()
		if !inForce && err == nil {
			// The screen goes last, since a new, empty one would hide any ban that was left.
			unused = append(unused, bansPin, banOwnersPin, banScreenPin)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, pin := range unused {
		if err := os.RemoveAll(filepath.Join(p.dir, pin)); err != nil {
			return err
		}
	}
	return nil
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// interfaceFolders returns the paths of the folders named if-NAMESPACE-INDEX.
func (p *pins) interfaceFolders() (folders []string, err error) {
	if p.dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(p.dir)
	for _, entry := range entries {
		var id interfaceID
		_, scanErr := fmt.Sscanf(entry.Name(), folderFormat, &id.Namespace, &id.Index)
		if scanErr == nil && entry.Name() == id.folder() {
			folders = append(folders, filepath.Join(p.dir, entry.Name()))
		}
	}
	return folders, err
}
