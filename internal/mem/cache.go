package mem

// CachedBlocks is how many blocks of 64 bytes are assumed to fit in the CPU's
// second-level cache. Up to this size of filter, a batch is faster without prefetches.
// The generated assembly includes this number, so run `make generate` after a change.
const CachedBlocks = 16384
