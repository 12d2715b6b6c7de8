package bpf

import "github.com/cilium/ebpf/asm"

// hash is the register in which hashIPv4 and hashIPv6 leave their result.
const hash = asm.R9

// hashIPv4 computes the address's hash in the filter of hosts, as hostHash in package addrset does.
func (a *assembler) hashIPv4(seed uint64) {
	a.addressWord(hash, 0)
	a.withConstant(asm.Xor, hash, seed)
	for range 2 {
		a.xorShift(32)
		a.withConstant(asm.Mul, hash, 0xd6e8feb86659fd93)
		a.xorShift(32)
	}
}

// hashIPv6 computes the XXH3 hash of the address. This is XXH3's path for inputs of 9 to 16 bytes,
// with the constants of its default secret.
func (a *assembler) hashIPv6(seed uint64) {
	const lo, hi = asm.R7, asm.R8
	a.load(asm.LE, lo, asm.RFP, stackAddress, asm.DWord)
	a.load(asm.LE, hi, asm.RFP, stackAddress+8, asm.DWord)
	a.withConstant(asm.Xor, lo, (0x1f67b3b7a4a44072^0x78e5c0cc4ee679cb)+seed)
	a.withConstant(asm.Xor, hi, (0x2172ffcc7dd05a82^0x8e2443f7744608b8)-seed)
	a.highProduct(lo, hi)
	a.emit(
		asm.Mov.Reg(hash, lo), asm.Mul.Reg(hash, hi), asm.Xor.Reg(hash, asm.R0),
		asm.HostTo(asm.LE, lo, asm.DWord), asm.HostTo(asm.BE, lo, asm.DWord), // on any CPU, just one of these swaps
		asm.Add.Reg(hash, lo), asm.Add.Reg(hash, hi), asm.Add.Imm(hash, int32(ipv6)),
	)
	a.xorShift(37)
	a.withConstant(asm.Mul, hash, 0x165667919e3779f9)
	a.xorShift(32)
}

// xorShift computes hash ^= hash >> bits.
func (a *assembler) xorShift(bits int32) {
	a.emit(asm.Mov.Reg(asm.R1, hash), asm.RSh.Imm(asm.R1, bits), asm.Xor.Reg(hash, asm.R1))
}

// highProduct sets R0 to the high half of x times y, for which BPF has no instruction.
// It is long multiplication with digits of 32 bits.
func (a *assembler) highProduct(x, y asm.Register) {
	const xLow, xHigh, yLow, yHigh, sum = asm.R1, asm.R0, asm.R2, asm.R3, asm.R4
	a.emit(
		asm.Mov.Reg32(xLow, x), asm.Mov.Reg(xHigh, x), asm.RSh.Imm(xHigh, 32),
		asm.Mov.Reg32(yLow, y), asm.Mov.Reg(yHigh, y), asm.RSh.Imm(yHigh, 32),
		asm.Mov.Reg(sum, xLow), asm.Mul.Reg(sum, yLow), asm.RSh.Imm(sum, 32),
		asm.Mul.Reg(yLow, xHigh), asm.Add.Reg(sum, yLow),
		asm.Mul.Reg(xLow, yHigh), asm.Mov.Reg32(asm.R5, sum), asm.Add.Reg(xLow, asm.R5),
		asm.Mul.Reg(xHigh, yHigh), asm.RSh.Imm(sum, 32), asm.RSh.Imm(xLow, 32),
		asm.Add.Reg(xHigh, sum), asm.Add.Reg(xHigh, xLow),
	)
}
