package main

import (
	"bytes"
	"debug/elf"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
)

var cores = []string{"neoverse-n1", "neoverse-n2", "neoverse-v1", "neoverse-v2", "apple-m1"}

// printModel gives llvm-mca the instructions that each case executed, as straight-line code.
// It leaves out the concurrent adds, whose atomics and barriers llvm-mca does not model.
func printModel(program string, traces []trace) error {
	code, start, err := readCode(program)
	if err != nil {
		return err
	}
	printHeader("modelled cycles a key", cores)
	for _, t := range traces {
		if strings.HasPrefix(t.call, "concurrent") {
			continue
		}
		var encoded bytes.Buffer
		for _, address := range t.addresses {
			fmt.Fprintf(&encoded, "% #x\n", code[address-start:][:4])
		}
		assembly, err := pipe(encoded.Bytes(), "llvm-mc", "-disassemble", "-triple=aarch64")
		if err != nil {
			return err
		}
		row := []string{t.kind + ", " + t.call}
		for _, core := range cores {
			cycles, err := modelledCycles(assembly, core)
			if err != nil {
				return err
			}
			row = append(row, fmt.Sprintf("%.1f", cycles/float64(t.keys)))
		}
		printRow(row)
	}
	return nil
}

// readCode returns a program's machine code, and the address of its first byte.
func readCode(program string) (code []byte, start uint64, err error) {
	file, err := elf.Open(program)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	section := file.Section(".text")
	code, err = section.Data()
	return code, section.Addr, err
}

func modelledCycles(assembly []byte, core string) (float64, error) {
	// The trace holds the called code, so a call itself costs no more than a jump.
	out, err := pipe(assembly, "llvm-mca", "-mtriple=aarch64", "-mcpu="+core, "-iterations=1", "-call-latency=1",
		"-json", "-all-views=false", "-summary-view")
	if err != nil {
		return 0, err
	}
	var report struct {
		CodeRegions [1]struct{ SummaryView struct{ TotalCycles float64 } }
	}
	err = json.Unmarshal(out, &report)
	return report.CodeRegions[0].SummaryView.TotalCycles, err
}

// pipe runs a program on some input, and returns its output.
func pipe(input []byte, name string, args ...string) ([]byte, error) {
	var messages strings.Builder
	command := exec.Command(name, args...)
	command.Stdin, command.Stderr = bytes.NewReader(input), &messages
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", name, err, &messages)
	}
	return out, nil
}
