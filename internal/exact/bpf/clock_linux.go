package bpf

import (
	"encoding/binary"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// sinceBoot is the clock of bans, in nanoseconds.
func sinceBoot() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every Linux with BPF has this clock
	return uint64(now.Nano())
}

// tick is the period of the kernel's tick counter, jiffies. Flows and recent drops use that
// counter, since a program reads it in one instruction, and a real clock takes 20 ns.
var tick = sync.OnceValue(func() time.Duration {
	var resolution unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &resolution) // every Linux with BPF has this clock
	return time.Duration(resolution.Nano())
})

// currentTick reads the counter. No system call gives it, so a program that is
// attached to nothing writes it into a test packet.
func currentTick() (uint64, error) {
	a := &assembler{Config: new(Config), targets: map[string]bool{}}
	done := a.newLabel()
	a.emit(asm.Mov.Reg(context, asm.R1), asm.FnJiffies64.Call())
	a.loadBounds(0, done)
	a.need(8, done)
	a.emit(asm.StoreMem(header, 0, asm.R0, asm.DWord))
	a.place(done)
	a.emit(asm.Mov.Imm(asm.R0, XDPPass), asm.Return())

	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.XDP, Instructions: a.code, License: "MIT"})
	if err != nil {
		return 0, err
	}
	defer program.Close()
	_, packet, err := program.Test(make([]byte, ethernetSize))
	if err != nil {
		return 0, err
	}
	return binary.NativeEndian.Uint64(packet), nil
}
