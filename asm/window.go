package asm

// AddWindow is AddBatch for a filter that is built one part at a time. The filter has total
// blocks, and window holds those from index first on. Each hash takes one block. It panics
// if that block is outside the window.
func AddWindow(window []Block, first, total uint64, hashes []uint64) {
	for _, hash := range hashes {
		b, x := &window[blockIndex(total, hash)-first], nativeBits(hash)
		b[0] |= 1 << (x & 63)
		b[1] |= 1 << (x >> 8 & 63)
		b[2] |= 1 << (x >> 16 & 63)
		b[3] |= 1 << (x >> 24 & 63)
		b[4] |= 1 << (x >> 32 & 63)
		b[5] |= 1 << (x >> 40 & 63)
		b[6] |= 1 << (x >> 48 & 63)
		b[7] |= 1 << (x >> 56 & 63)
	}
}
