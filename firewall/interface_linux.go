package firewall

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"
)

// An interfaceID identifies an interface, even after it is renamed. It is stored data.
type interfaceID struct {
	Namespace uint64 // the inode of its network namespace
	Index     uint32
}

const folderFormat = "if-%d-%d"

func (id interfaceID) folder() string { return fmt.Sprintf(folderFormat, id.Namespace, id.Index) }

// currentNamespace returns the network namespace of the calling thread, which a new socket would also get.
// Other threads of the process may be in other namespaces.
func currentNamespace() (uint64, error) {
	var stat unix.Stat_t
	if err := unix.Stat("/proc/thread-self/ns/net", &stat); err != nil {
		return 0, fmt.Errorf("finding the network namespace in /proc: %w", err)
	}
	return stat.Ino, nil
}

// A device is a network interface as it is now.
type device struct {
	id       interfaceID
	hardware uint16 // ARPHRD_ETHER and the like
	flags    uint16 // IFF_UP and the like
}

func findDevice(name string) (dev device, err error) {
	if dev.id.Namespace, err = currentNamespace(); err != nil {
		return dev, err
	}
	request, err := unix.NewIfreq(name)
	if err != nil {
		return dev, noInterface(name)
	}
	err = interfaceIoctl(unix.SIOCGIFINDEX, request)
	if errors.Is(err, unix.ENODEV) {
		return dev, noInterface(name)
	}
	if err != nil {
		return dev, err
	}
	dev.id.Index = request.Uint32()
	if err := interfaceIoctl(unix.SIOCGIFFLAGS, request); err != nil {
		return dev, err
	}
	dev.flags = request.Uint16()
	err = interfaceIoctl(unix.SIOCGIFHWADDR, request)
	dev.hardware = request.Uint16()
	return dev, err
}

// currentName returns the interface's present name, or reports that it is gone.
// It cannot see into another namespace, and returns "" and false for an interface there.
func (id interfaceID) currentName() (name string, gone bool) {
	if namespace, _ := currentNamespace(); namespace != id.Namespace {
		return "", false
	}
	var request unix.Ifreq
	request.SetUint32(id.Index)
	err := interfaceIoctl(unix.SIOCGIFNAME, &request)
	return request.Name(), errors.Is(err, unix.ENODEV)
}

func interfaceIoctl(operation uint, request *unix.Ifreq) error {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	return unix.IoctlIfreq(socket, operation, request)
}

type noInterface string

func (name noInterface) Error() string   { return fmt.Sprintf("there is no interface %q", string(name)) }
func (noInterface) Is(target error) bool { return target == fs.ErrNotExist }

// carriesBareIP reports whether the device's packets have no Ethernet header.
// It returns an error for a device whose headers the program would misread.
func (d device) carriesBareIP() (bool, error) {
	switch d.hardware {
	case unix.ARPHRD_ETHER, unix.ARPHRD_LOOPBACK:
		return false, nil
	case unix.ARPHRD_NONE, unix.ARPHRD_PPP, unix.ARPHRD_RAWIP:
		return true, nil
	case unix.ARPHRD_SIT, unix.ARPHRD_TUNNEL, unix.ARPHRD_IPGRE:
		return true, d.checkTunnel()
	}
	return false, fmt.Errorf("%w: its link type, %d, is neither Ethernet nor bare IP",
		errors.ErrUnsupported, d.hardware)
}

// checkTunnel refuses a tunnel that shows programs the outer IP header in place of the inner one.
func (d device) checkTunnel() error {
	if !kernelAtLeast(5, 14) {
		return fmt.Errorf("%w: sit, ipip and gre tunnels need Linux 5.14", errors.ErrUnsupported)
	}
	hasOneRemote := d.flags&(unix.IFF_POINTOPOINT|unix.IFF_BROADCAST) == unix.IFF_POINTOPOINT
	if d.hardware == unix.ARPHRD_IPGRE && !hasOneRemote {
		return fmt.Errorf("%w: a gre tunnel needs one remote address", errors.ErrUnsupported)
	}
	return nil
}
