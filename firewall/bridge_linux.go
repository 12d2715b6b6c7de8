package firewall

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// refuseBridge returns ErrBridge, with the names of the ports, if the device is a bridge.
// It asks netlink, since /sys may describe another network namespace than the caller's.
func (d device) refuseBridge() error {
	links, err := listLinks()
	if err != nil {
		return fmt.Errorf("listing the interfaces: %w", err)
	}
	var isBridge bool
	var ports []string
	for _, l := range links {
		if l.index == d.id.Index {
			isBridge = l.isBridge
		} else if l.master == d.id.Index {
			ports = append(ports, l.name)
		}
	}
	switch {
	case !isBridge:
		return nil
	case len(ports) == 0:
		return fmt.Errorf("%w; it has none yet", ErrBridge)
	}
	return fmt.Errorf("%w; load it on those: %s", ErrBridge, strings.Join(ports, ", "))
}

type linkInfo struct {
	name          string
	index, master uint32
	isBridge      bool
}

func listLinks() (links []linkInfo, err error) {
	dump, err := syscall.NetlinkRIB(unix.RTM_GETLINK, unix.AF_UNSPEC)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseNetlinkMessage(dump)
	if err != nil {
		return nil, err
	}
	for _, message := range messages {
		if message.Header.Type != unix.RTM_NEWLINK {
			continue
		}
		attributes, err := syscall.ParseNetlinkRouteAttr(&message)
		if err != nil {
			return nil, err
		}
		l := linkInfo{index: binary.NativeEndian.Uint32(message.Data[4:])} // ifi_index, in struct ifinfomsg
		for _, attribute := range attributes {
			switch attribute.Attr.Type &^ unix.NLA_F_NESTED {
			case unix.IFLA_IFNAME:
				l.name = unix.ByteSliceToString(attribute.Value)
			case unix.IFLA_MASTER:
				l.master = binary.NativeEndian.Uint32(attribute.Value)
			case unix.IFLA_LINKINFO:
				l.isBridge = namesBridge(attribute.Value)
			}
		}
		links = append(links, l)
	}
	return links, nil
}

// namesBridge reads the first attribute inside IFLA_LINKINFO, which is the link's kind if it has one.
// A physical port of a bridge has none, and begins with the kind of its master.
func namesBridge(info []byte) bool {
	return len(info) > unix.SizeofRtAttr &&
		binary.NativeEndian.Uint16(info[2:]) == unix.IFLA_INFO_KIND &&
		bytes.HasPrefix(info[unix.SizeofRtAttr:], []byte("bridge\x00"))
}
