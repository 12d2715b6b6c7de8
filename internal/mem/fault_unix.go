//go:build unix && !nommap && !(linux && (amd64 || arm64))

package mem

// catchFaults does nothing: these systems map files, but have no handler of SIGBUS.
func catchFaults([]byte, zeros) (stop func()) { return func() {} }
