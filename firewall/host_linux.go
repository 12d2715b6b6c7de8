package firewall

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

func kernelRelease() string {
	var host unix.Utsname
	_ = unix.Uname(&host) // it fails only for a bad pointer
	return unix.ByteSliceToString(host.Release[:])
}

// kernelAtLeast reports whether Linux has at least that version. It assumes so if it cannot parse the release.
func kernelAtLeast(major, minor int) bool {
	var hasMajor, hasMinor int
	if _, err := fmt.Sscanf(kernelRelease(), "%d.%d", &hasMajor, &hasMinor); err != nil {
		return true
	}
	return hasMajor > major || hasMajor == major && hasMinor >= minor
}

// checkHost returns an error if the kernel is too old, or the caller lacks a capability.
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

// checkFileSystem returns an error unless dir is a folder on a BPF file system, or could be made on one.
func checkFileSystem(dir string) error {
	var system unix.Statfs_t
	existing := dir
	for unix.Statfs(existing, &system) != nil && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
	}
	if uint32(system.Type) != unix.BPF_FS_MAGIC {
		return fmt.Errorf("%w: %s is not on a BPF file system, such as `mount -t bpf bpf /sys/fs/bpf` makes",
			errors.ErrUnsupported, dir)
	}
	missing, _ := filepath.Rel(existing, dir) // existing is dir or one of its parents
	if missing != "." && strings.Contains(missing, ".") {
		return fmt.Errorf("%w: %s: a BPF file system allows no dot in a name", errors.ErrUnsupported, dir)
	}
	return nil
}
