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

// pins is the folder, for the length of one call. It holds:
//
//	bans, ban_owners, ban_screen   shared by all interfaces, and kept while any ban is in force
//	flows                          shared by the interfaces that pass replies
//	if-NAMESPACE-INDEX/in          the XDP link, pinned first and unpinned last
//	if-NAMESPACE-INDEX/out         the tcx link
//	if-NAMESPACE-INDEX/counters
//	if-NAMESPACE-INDEX/recent
//
// All else hangs from a link's program, and so changes with it in one step.
type pins struct {
	dir    string
	opened []io.Closer
}

const (
	bansPin      = "bans"
	banOwnersPin = "ban_owners"
	banScreenPin = "ban_screen"
	flowsPin     = "flows"
	inPin        = "in"
	outPin       = "out"
)

// with runs use while no other call has the folder. Closing what use has opened
// also detaches any link that it has not pinned.
func (f Firewall) with(create bool, use func(*pins) error) error {
	if err := checkHost(); err != nil {
		return err
	}
	p := &pins{dir: cmp.Or(f.Dir, DefaultDir)}
	defer func() {
		for _, object := range slices.Backward(p.opened) {
			object.Close()
		}
	}()
	err := p.lock(create)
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

func kernelRelease() string {
	var host unix.Utsname
	_ = unix.Uname(&host) // it fails only for a bad pointer
	return unix.ByteSliceToString(host.Release[:])
}

// kernelAtLeast takes a release that it cannot read for a recent one.
func kernelAtLeast(major, minor int) bool {
	var hasMajor, hasMinor int
	if _, err := fmt.Sscanf(kernelRelease(), "%d.%d", &hasMajor, &hasMinor); err != nil {
		return true
	}
	return hasMajor > major || hasMajor == major && hasMinor >= minor
}

func checkHost() error {
	if !kernelAtLeast(5, 11) {
		return fmt.Errorf("%w: the firewall needs Linux 5.11, and this is %s", errors.ErrUnsupported, kernelRelease())
	}
	var has [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &has[0]); err != nil {
		return err
	}
	const needed = 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_SYS_ADMIN
	if has[0].Effective&needed != needed {
		return fmt.Errorf("%w: the firewall needs root, or CAP_NET_ADMIN and CAP_SYS_ADMIN", fs.ErrPermission)
	}
	return nil
}

func (p *pins) lock(create bool) error {
	var system unix.Statfs_t
	nearest := p.dir
	for unix.Statfs(nearest, &system) != nil && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
	}
	if uint32(system.Type) != unix.BPF_FS_MAGIC {
		return fmt.Errorf("%w: %s is not on a BPF file system, such as `mount -t bpf bpf /sys/fs/bpf` makes",
			errors.ErrUnsupported, p.dir)
	}
	if toMake, _ := filepath.Rel(nearest, p.dir); toMake != "." && strings.Contains(toMake, ".") {
		return fmt.Errorf("%w: %s: a BPF file system allows no dot in a name", errors.ErrUnsupported, p.dir)
	}
	if create {
		if err := os.MkdirAll(p.dir, 0o700); err != nil {
			return err
		}
	}
	folder, err := os.Open(p.dir)
	if errors.Is(err, fs.ErrNotExist) {
		p.dir = "" // so that a first load, which may start now, goes unseen
		return nil
	} else if err != nil {
		return err
	}
	p.closeLater(folder)
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(folder.Fd()), unix.LOCK_EX)
	}
	return err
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
	if p.closeLater(m); isNew {
		return m, m.Pin(path)
	}
	if err := spec.Compatible(m); err != nil {
		return nil, fmt.Errorf("%s is not ours: %w", path, err)
	}
	return m, nil
}

// tidy removes what no link uses, as an unload or a failed load leaves it. Bans in force stay.
func (p *pins) tidy() error {
	folders, err := p.folders()
	inUse := false
	for _, folder := range folders {
		if _, statErr := os.Stat(filepath.Join(folder, inPin)); errors.Is(statErr, fs.ErrNotExist) {
			err = errors.Join(err, os.RemoveAll(folder))
		} else {
			inUse = true
		}
	}
	if inUse || err != nil {
		return err
	}
	unused := []string{flowsPin}
	err = p.withBans(func(bans *bpf.Bans) error {
		inForce, err := bans.Any()
		if !inForce && err == nil {
			// The screen goes last, since a new one would hide any ban that was left.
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

func (p *pins) folders() (folders []string, err error) {
	if p.dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(p.dir)
	for _, entry := range entries {
		var at place
		_, scanErr := fmt.Sscanf(entry.Name(), placeFormat, &at.Namespace, &at.Index)
		if scanErr == nil && entry.Name() == at.folder() {
			folders = append(folders, filepath.Join(p.dir, entry.Name()))
		}
	}
	return folders, err
}
