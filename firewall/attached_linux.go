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

// A label is JSON in a map that is bound to the inbound program. It is stored data.
type label struct {
	Name  string
	Place place
	list        // the one in force, unless its options say DryRun
	Trial *list // a dry run beside the list in force, or nil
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
	detached bool
	isOld    bool // its label had no layout, so only its allowlist can be read back
}

// A hook is a link and the program that it runs.
type hook struct {
	link    link.Link
	program *ebpf.Program
}

func (p *pins) attached() (all []*attached, err error) {
	folders, err := p.folders()
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		a := &attached{folder: folder}
		if err := p.read(a); err != nil {
			return nil, fmt.Errorf("%s: %w", folder, err)
		}
		if a.in != nil {
			all = append(all, a)
		}
	}
	slices.SortStableFunc(all, func(a, b *attached) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

func (p *pins) read(a *attached) (err error) {
	var info *link.Info
	if a.in, info, err = p.pinnedHook(filepath.Join(a.folder, inPin)); a.in == nil {
		return err
	}
	if a.out, _, err = p.pinnedHook(filepath.Join(a.folder, outPin)); err != nil {
		return err
	}
	if err := p.readLabel(a); err != nil {
		return err
	}
	// An interface that moves to another namespace takes its link along.
	name, vacant := a.Place.occupant()
	if a.detached = vacant || info.XDP() == nil || info.XDP().Ifindex != a.Place.Index; !a.detached {
		a.Name = cmp.Or(name, a.Name)
	}
	return nil
}

// pinnedHook returns nil if there is no such pin.
func (p *pins) pinnedHook(path string) (*hook, *link.Info, error) {
	l, err := link.LoadPinnedLink(path, nil)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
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
		a.isOld, a.Layout = true, new(bpf.AllowlistLayout(byName))
	}
	return nil
}

func (p *pins) bind(program *ebpf.Program, l label) error {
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
		if a.Place == dev.place || a.detached && a.Name == name {
			if found, err = true, a.remove(); err != nil {
				return err
			}
		}
	}
	if !found {
		return fmt.Errorf("%w on %s", ErrNotLoaded, name)
	}
	return p.tidy()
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

// remove detaches at once, where the kernel would do so some time after the unpinning.
func (h *hook) remove() error {
	if h == nil {
		return nil
	}
	if err := h.link.Unpin(); err != nil {
		return err
	}
	return h.link.Detach()
}
