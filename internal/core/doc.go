// Package core is what every kind of filter shares: key types, hashing, options, sizing
// and the bits themselves.
//
// A [Hasher] turns a key of any supported type into a 64-bit XXH3 hash. A [Table] is a
// filter's bits, and knows only hashes. A [Filter] joins the two, and is the body of the
// public types in packages blocked, concurrent and mmap. [Plan] works out a table's
// [Shape] from a capacity and a false-positive rate.
//
// The plain way to look up a key is table.Contains(hasher.Hash(key)). Much of this package
// gives the same answer faster, with assembly that does both steps at once: kernels.go
// describes the calls for one key, and batch.go those for many.
package core
