package main

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// A call that a user's loop would not make can double a contender's time, and the
// compiler's choices change with the code around the loop. So these tests read the
// machine code of every loop that is timed.

// indirect stands for a call through a register.
const indirect = "indirect"

// offThePath matches the calls that a loop makes only to fail, or once before it starts.
const offThePath = `runtime\.(morestack|panic|gopanic|gcWriteBarrier|convT)|log\.Panic|main\.check$`

// ourKernel matches the kernels that a call for one key inlines down to.
const ourKernel = `internal/core\.(contains|add|insert)Key`

// allowedCalls has what each contender's loops may call: its own entry points and its hash.
var allowedCalls = map[string]string{
	ours:                             ourKernel,
	"bloomline-if-absent":            ourKernel,
	"bloomline-concurrent":           ourKernel,
	"bloomline-concurrent-if-absent": `\.AddIfAbsent`,
	"bloomline-scalable":             `bloomline/.*(scalable|core)\.`,
	"bloomline-rolling":              `bloomline/.*(rolling|core)\.`,
	"bloomline-counting":             `bloomline/.*(counting|core)\.`,
	"atomic-or":                      `main\.orEachBit`,
	"parquet-go":                     `bloom\.filter(Check|Insert)|xxh3\.hashAny|runtime\.(growslice|memmove)`,
	"parquet-go-if-absent":           `bloom\.filter(Check|Insert)`,
	"binary-fuse":                    `xorfilter\..*Contains|xxh3\.hashAny`,
	"map":                            `runtime\.mapaccess`,
	// A reader has a second call, on the branch for the other kinds of filter.
	"bloomline-mapped": ourKernel + `|kinds\.\(\*Typed.*Contains$`,
	"bits-and-blooms":  `bloom/v3\.`,
}

// listing holds, for each function of a program, the functions that it calls.
type listing map[string][]string

func disassemble(t *testing.T) listing {
	program := filepath.Join(t.TempDir(), "filters")
	testenv.Check(t, exec.Command("go", "build", "-o", program, ".").Run())
	out, err := exec.Command("go", "tool", "objdump", "-s", `^main\.`, program).Output()
	testenv.Check(t, err)
	start := regexp.MustCompile(`^TEXT (.*)\(SB\)`)
	call := regexp.MustCompile(`\tCALL (?:(.*)\(SB\))?`)
	typeArguments := regexp.MustCompile(`\[.*\]`)
	calls := listing{}
	var function string
	for line := range strings.Lines(string(out)) {
		if match := start.FindStringSubmatch(line); match != nil {
			function = typeArguments.ReplaceAllString(match[1], "[...]") // as the runtime names it
			if calls[function] == nil {
				calls[function] = []string{}
			}
		}
		if match := call.FindStringSubmatch(line); match != nil {
			calls[function] = append(calls[function], cmp.Or(match[1], indirect))
		}
	}
	return calls
}

// checkLoop fails if a function calls anything that its contender may not.
func (l listing) checkLoop(t *testing.T, contender string, loop reflect.Value) {
	if loop.IsNil() {
		return
	}
	_, name, _ := strings.Cut(runtime.FuncForPC(loop.Pointer()).Name(), "filters.")
	calls, found := l["main."+name]
	allowed, known := allowedCalls[contender]
	if !found || !known {
		t.Fatalf("%s: no code, or no list of allowed calls, for the loop %q", contender, name)
	}
	for _, callee := range calls {
		if !matches(allowed+"|"+offThePath, callee) {
			t.Errorf("%s: the loop %s calls %s", contender, name, callee)
		}
	}
}

func checkEntrants[K key](t *testing.T, l listing, entrants []entrant[K]) {
	for _, e := range entrants {
		f, isGo := e.enter().(*goFilter[K])
		if !isGo {
			continue
		}
		defer f.close()
		if e.name != "parquet-go" { // checkParquet has its loops
			l.checkLoop(t, e.name, reflect.ValueOf(f.lookupEach))
			l.checkLoop(t, e.name, reflect.ValueOf(f.addEach))
		}
	}
}

func checkMainForm[K key](t *testing.T, l listing, s setting, keys form[K]) {
	plain, others := ourEntrants(s, keys)
	checkEntrants(t, l, append(append(goPeers(s, keys), plain), others...))
}

// checkOurForm covers a form of key for which asContender has loops that are not generic.
func checkOurForm[K key](t *testing.T, l listing, s setting, keys form[K]) {
	plain, _ := ourEntrants(s, keys)
	checkEntrants(t, l, []entrant[K]{plain})
}

func checkParquet[K key](t *testing.T, l listing, keys form[K]) {
	loops := parquetLoopsFor(keys)
	l.checkLoop(t, "parquet-go", reflect.ValueOf(loops.check))
	l.checkLoop(t, "parquet-go", reflect.ValueOf(loops.insert))
	l.checkLoop(t, "parquet-go", reflect.ValueOf(loops.hash))
}

func TestGoLoopsMakeNoUnexpectedCall(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the allowed calls are amd64's")
	}
	l := disassemble(t)
	s := setting{keys: 1000, rate: usualRate, folder: t.TempDir()}
	checkMainForm(t, l, s, integers)
	// The listing joins all instances of a generic function, so one form checks our generic loops for all.
	checkMainForm(t, l, s, emails)
	checkOurForm(t, l, s, integers32)
	checkOurForm(t, l, s, ipv4)
	checkEntrants(t, l, newKeyEntrants(s))

	l.checkLoop(t, "parquet-go", reflect.ValueOf(checkHashes))
	checkParquet(t, l, integers)
	checkParquet(t, l, integers32)
	checkParquet(t, l, ipv4)
	checkParquet(t, l, ipv6)
	checkParquet(t, l, uuids)
	checkParquet(t, l, emails)
	checkParquet(t, l, mixedCase)
}
