//go:build !amd64 && !arm64

package main

const canPrefetch = false

func readLines([]byte, []uint64) { panic("no prefetch on this CPU") }

func prefetchAhead([]byte) {}
