//go:build amd64 || arm64

package main

const canPrefetch = true

// readLines needs at least one key.
//
//go:noescape
func readLines(memory []byte, keys []uint64)

// prefetchAhead starts to fetch as many bytes as memory has, from 6 KB past its start.
//
//go:noescape
func prefetchAhead(memory []byte)
