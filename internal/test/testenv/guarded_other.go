//go:build !unix

package testenv

import "testing"

// Guarded returns n zero values. On these systems they have no guard pages.
func Guarded[T any](_ testing.TB, n int, _ bool) []T { return make([]T, n) }
