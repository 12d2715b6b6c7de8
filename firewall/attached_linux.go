package firewall

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	"github.com/bloomline/bloomline/internal/exact/bpf"
)

// A label describes what is loaded on an interface. It is kept as JSON in a map that is bound to
// the inbound program, so it always matches the program that runs. It is stored data.
type label struct {
	Name  string
	ID    interfaceID `json:"Place"`
	list              // the one in force, unless its options say DryRun
	Trial *list       // a dry run beside the list in force, or nil
}

// A list is one blocklist on an interface.
type list struct {
	Options Options
	Entries uint64
	Loaded  time.Time
	Layout  *bpf.Layout
}

const labelName = "bl_label"

// attached is an interface that has been loaded.
type attached struct {
	label
	folder   string
	in, out  *hook // out may be nil
	detached bool  // the interface has been deleted, or moved to another namespace
	isOld    bool  // an older version loaded it, with no layout, so only its allowlist can be read back
}

// A hook is a link and the program that it runs.
type hook struct {
	link    link.Link
	program *ebpf.Program
}

// attached returns the loaded interfaces, sorted by name.
func (p *pins) attached() (all []*attached, err error) {
	folders, err := p.interfaceFolders()
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		a := &attached{folder: folder}
		if err := p.readAttached(a); err != nil {
			return nil, fmt.Errorf("%s: %w", folder, err)
		}
		if a.in != nil {
			all = append(all, a)
		}
	}
	slices.SortStableFunc(all, func(a, b *attached) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

// readAttached fills in a from the pins in its folder. It leaves a.in nil if no link is pinned there.
func (p *pins) readAttached(a *attached) (err error) {
	var info *link.Info
	a.in, info, err = p.pinnedHook(filepath.Join(a.folder, inPin))
	if err != nil || a.in == nil {
		return err
	}
	a.out, _, err = p.pinnedHook(filepath.Join(a.folder, outPin))
	if err != nil {
		return err
	}
	if err := p.readLabel(a); err != nil {
		return err
	}
	// An interface that moves to another namespace takes its link along, so the link alone proves nothing.
	name, gone := a.ID.currentName()
	isLinked := info.XDP() != nil && info.XDP().Ifindex == a.ID.Index
	a.detached = gone || !isLinked
	if !a.detached && name != "" {
		a.Name = name
	}
	return nil
}

// pinnedHook returns nil if there is no such pin.
func (p *pins) pinnedHook(path string) (*hook, *link.Info, error) {
	l, err := link.LoadPinnedLink(path, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	p.closeLater(l)
	info, err := l.Info()
	if err != nil {
		return nil, nil, err
	}
	program, err := ebpf.NewProgramFromID(info.Program)
	if err != nil {
		return nil, nil, err
	}
	p.closeLater(program)
	return &hook{l, program}, info, nil
}

func (p *pins) readLabel(a *attached) error {
	info, err := a.in.program.Info()
	if err != nil {
		return err
	}
	var text []byte
	ids, _ := info.MapIDs()
	byName := map[string]ebpf.MapID{}
	for _, id := range ids {
		m, err := ebpf.NewMapFromID(id)
		if err != nil {
			return err
		}
		p.closeLater(m)
		info, err := m.Info()
		if err != nil {
			return err
		}
		byName[info.Name] = id
		if info.Name == labelName {
			if text, err = m.LookupBytes(uint32(0)); err != nil {
				return err
			}
		}
	}
	if text == nil {
		return errors.New("its program is not ours")
	}
	if err := json.Unmarshal(text, &a.label); err != nil {
		return err
	}
	if a.Layout == nil {
		a.isOld = true
		a.Layout = new(bpf.AllowlistLayout(byName))
	}
	return nil
}

// bindLabel stores a label in a map that lasts as long as the program.
func (p *pins) bindLabel(program *ebpf.Program, l label) error {
	text, err := json.Marshal(l)
	if err != nil {
		return err
	}
	m, err := p.newMap(&ebpf.MapSpec{
		Name: labelName, Type: ebpf.Array, KeySize: 4, ValueSize: uint32(len(text)), MaxEntries: 1,
		Contents: []ebpf.MapKV{{Key: uint32(0), Value: text}},
	})
	if err != nil {
		return err
	}
	return program.BindMap(m)
}

func (p *pins) unload(name string) error {
	all, err := p.attached()
	if err != nil {
		return err
	}
	dev, err := findDevice(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	found := false
	for _, a := range all {
		wasCalledSo := a.detached && a.Name == name
		if a.ID != dev.id && !wasCalledSo {
			continue
		}
		found = true
		if err := a.remove(); err != nil {
			return err
		}
	}
	if !found {
		return fmt.Errorf("%w on %s", ErrNotLoaded, name)
	}
	return p.removeUnused()
}

func (a *attached) remove() error {
	if err := a.out.remove(); err != nil {
		return err
	}
	if err := a.in.remove(); err != nil {
		return err
	}
	return os.RemoveAll(a.folder)
}

// remove unpins and detaches the link. After an unpin alone, the kernel would detach it only some time later.
func (h *hook) remove() error {
	if h == nil {
		return nil
	}
	if err := h.link.Unpin(); err != nil {
		return err
	}
	return h.link.Detach()
}
