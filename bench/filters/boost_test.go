//go:build boost

package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// This test needs a C++ compiler and Boost's headers: go test -tags boost . -args -boost FOLDER
func TestBoostLoopsMakeNoCall(t *testing.T) {
	program := compileBoost(t.TempDir())
	if program == "" {
		t.Fatal("Boost did not compile")
	}
	out, err := exec.Command("objdump", "-d", program).Output()
	testenv.Check(t, err)
	loops := 0
	for function := range strings.SplitSeq(string(out), "\n\n") {
		name, code, _ := strings.Cut(function, "\n")
		if !strings.Contains(name, "<_Z4work") {
			continue
		}
		loops++
		for line := range strings.Lines(code) {
			if matches(`\t(call|bl)\s`, line) && !strings.Contains(line, "__stack_chk_fail") {
				t.Errorf("%s has %s", name, line)
			}
		}
	}
	if want := 2 * len(boostForms); loops < want {
		t.Errorf("found %d loops, want one for each layout and form: %d", loops, want)
	}
}
