//go:build !unix

package store

// canMap always reports true, because these systems have no limit that it could test.
func canMap(uint64) bool { return true }
