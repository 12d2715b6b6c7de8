package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// machine is a CPU that qemu emulates.
type machine struct {
	arch, kernel string
	emulator     []string
}

var (
	neon = machine{"arm64", "neon", []string{"qemu-aarch64", "-cpu", "neoverse-n1"}}
	avx2 = machine{"amd64", "avx2", []string{"qemu-x86_64", "-cpu", "max,-avx512f"}}
)

// trace is what one case executed.
type trace struct {
	kind, call string
	keys       int
	addresses  []uint64 // There is one for each instruction, in order.
}

func (t trace) instructionsPerKey() float64 { return float64(len(t.addresses)) / float64(t.keys) }

// build compiles the program that makes the calls, and returns its path.
func (m machine) build(folder string) (string, error) {
	program := filepath.Join(folder, m.arch)
	build := exec.Command("go", "build", "-o", program, "./arm64/calls")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+m.arch, "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	return program, build.Run()
}

// trace runs the program one instruction at a time, and returns the trace of each case.
func (m machine) trace(program string, flags ...string) ([]trace, error) {
	run := exec.Command(m.emulator[0], m.emulator[1:]...)
	run.Args = append(run.Args, "-d", "exec,nochain", program, "-kernel", m.kernel)
	run.Args = append(run.Args, flags...)
	// qemu 8.1 renamed the first setting to the second.
	run.Env = append(os.Environ(), "QEMU_SINGLESTEP=1", "QEMU_ONE_INSN_PER_TB=1", "GODEBUG=asyncpreemptoff=1")
	var names bytes.Buffer
	run.Stdout = &names
	log, err := run.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := run.Start(); err != nil {
		return nil, err
	}
	cases, readErr := readLog(log)
	_, _ = io.Copy(io.Discard, log) // After an error the emulator must still be able to finish.
	if err := run.Wait(); err != nil {
		return nil, fmt.Errorf("%s: %w", m.emulator[0], err)
	}
	if readErr != nil {
		return nil, readErr
	}
	return named(cases, names.String())
}

// readLog returns the addresses that the first thread executed in each case, outside Go's
// runtime. A line of the log looks like this, with the address second in the brackets:
//
//	Trace 0: 0x7f3a44000100 [00000000/00000000000b6f40/00000001/00000201] main.main
func readLog(log io.Reader) (cases [][]uint64, err error) {
	var addresses []uint64
	inCase := false
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		line := lines.Text()
		_, symbol, _ := strings.Cut(line, "] ")
		switch {
		case !strings.HasPrefix(line, "Trace ") && !strings.HasPrefix(line, "Stopped "):
			fmt.Fprintln(os.Stderr, line)
		case !strings.HasPrefix(line, "Trace 0:"):
		case symbol == "main.boundary":
			if inCase {
				cases = append(cases, addresses)
			}
			inCase, addresses = !inCase, nil
		case inCase && !strings.HasPrefix(strings.TrimPrefix(symbol, "internal/"), "runtime"):
			_, rest, _ := strings.Cut(line, "/")
			digits, _, _ := strings.Cut(rest, "/")
			address, err := strconv.ParseUint(digits, 16, 64)
			if err != nil {
				return nil, fmt.Errorf("no address in the emulator's line %q", line)
			}
			// qemu logs an x86 REP instruction once for each repeat.
			if len(addresses) == 0 || address != addresses[len(addresses)-1] {
				addresses = append(addresses, address)
			}
		}
	}
	return cases, lines.Err()
}

// named joins each case to the line that the program printed for it.
func named(cases [][]uint64, names string) ([]trace, error) {
	lines := strings.Split(strings.TrimSpace(names), "\n")
	if len(lines) != len(cases) {
		return nil, fmt.Errorf("the program ran %d cases, but the log shows %d", len(lines), len(cases))
	}
	traces := make([]trace, len(cases))
	for i, line := range lines {
		fields := strings.Split(line, "\t")
		keys, err := strconv.Atoi(fields[0])
		if err != nil {
			return nil, err
		}
		traces[i] = trace{fields[1], fields[2], keys, cases[i]}
	}
	return traces, nil
}
