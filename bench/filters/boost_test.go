package main

import (
	"cmp"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// boostHeaders returns the folder that $BOOST names, if any. It skips the test unless the
// compiler finds a Boost that has bulk operations.
func boostHeaders(t *testing.T, compiler string) string {
	headers := os.Getenv("BOOST")
	probe := exec.Command(compiler, "-fsyntax-only", "-I"+cmp.Or(headers, "."), "-x", "c++", "-")
	probe.Stdin = strings.NewReader("#include <boost/version.hpp>\nstatic_assert(BOOST_VERSION >= 109000, \"\");\n")
	if probe.Run() != nil {
		testenv.Missing(t, "the headers of Boost 1.90 or later, in the folder that BOOST names")
	}
	return headers
}

// Boost's timed loops are the instances of work in boost.cpp. Everything that they call must be inlined.
func TestBoostLoopsMakeNoCall(t *testing.T) {
	compiler := testenv.Tool(t, "g++")
	objdump := testenv.Tool(t, "objdump")
	program, err := compileBoost(compiler, boostHeaders(t, compiler), t.TempDir())
	testenv.Check(t, err)
	out, err := exec.Command(objdump, "-d", program).Output()
	testenv.Check(t, err)

	call := regexp.MustCompile(`\t(callq?|blr?)\s`)
	loops := 0
	for function := range strings.SplitSeq(string(out), "\n\n") {
		name, code, _ := strings.Cut(function, "\n")
		if !strings.Contains(name, "_Z4work") {
			continue
		}
		loops++
		for line := range strings.Lines(code) {
			if call.MatchString(line) && !strings.Contains(line, "__stack_chk_fail") {
				t.Errorf("%s has %s", name, line)
			}
		}
	}
	if want := len(boostLayouts) * len(boostForms); loops < want {
		t.Errorf("found %d loops, want one for each layout and form: %d", loops, want)
	}
}
