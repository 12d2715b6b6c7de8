package cli

import (
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"strings"
)

// sshClient returns the address of the SSH client that runs this process, and the port
// that it connected to. Either is zero if it is not known.
func sshClient() netip.AddrPort {
	value, isSet := os.LookupEnv("SSH_CLIENT")
	if !isSet {
		value = beforeSudo("SSH_CLIENT")
	}
	var host string
	var clientPort, serverPort uint16
	_, _ = fmt.Sscan(value, &host, &clientPort, &serverPort)
	addr, _ := netip.ParseAddr(host)
	return netip.AddrPortFrom(addr.Unmap().WithZone(""), serverPort)
}

// beforeSudo finds a variable that sudo or su has cleared, in the environment
// that Linux shows for that program itself.
func beforeSudo(name string) string {
	for pid := os.Getppid(); pid > 1; {
		folder := fmt.Sprintf("/proc/%d/", pid)
		status, _ := os.ReadFile(folder + "status")
		if bytes.HasPrefix(status, []byte("Name:\tsudo\n")) || bytes.HasPrefix(status, []byte("Name:\tsu\n")) {
			if value, ok := lookupEnvOf(folder, name); ok {
				return value
			}
		}
		_, parent, _ := bytes.Cut(status, []byte("\nPPid:"))
		if _, err := fmt.Sscan(string(parent), &pid); err != nil {
			break
		}
	}
	return ""
}

// lookupEnvOf is os.LookupEnv for the process that has this folder in /proc.
func lookupEnvOf(folder, name string) (value string, ok bool) {
	environment, _ := os.ReadFile(folder + "environ")
	for variable := range strings.SplitSeq(string(environment), "\x00") {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value, true
		}
	}
	return "", false
}
