//go:build unix && !linux

package mem

// noReserve stands for Linux's MAP_NORESERVE, which is not used here.
const noReserve = 0
