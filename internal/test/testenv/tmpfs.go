package testenv

import (
	"os/exec"
	"strconv"
	"testing"
)

// SmallDisk returns a folder on a tmpfs of the given size in bytes. Mounting it needs root.
func SmallDisk(t testing.TB, size int) string {
	t.Helper()
	folder := t.TempDir()
	if exec.Command("mount", "-t", "tmpfs", "-o", "size="+strconv.Itoa(size), "tmpfs", folder).Run() != nil {
		Missing(t, "the right to mount a tmpfs")
	}
	t.Cleanup(func() { Check(t, exec.Command("umount", "--lazy", folder).Run()) })
	return folder
}
