package cli

import (
	"strings"
	"testing"
)

func TestCheckAsksForTheLineAsWrittenToo(t *testing.T) {
	const added = "bob \n\tann\n cy\u00a0\n"
	path := filterPath(t)
	succeed(t, added, "dedupe", "--state", path)
	expectAllFound(t, path, added)
	absent := succeed(t, "\ufeffbob \r\nbob\r\nbob  \r\n\tann\r\n", "check", "-v", path)
	if absent != "bob\r\nbob  \r\n" {
		t.Errorf("-v printed %q", absent)
	}
	// The table is long enough for workers to parse ahead.
	for _, input := range []string{
		"n,name\r\n" + strings.Repeat("1,bob \r\n2,\"\tann\"\r\n", 100_000) + "3,bob\r\n",
		"{\"name\":\"bob \"}\n{\"name\":\"bob\"}\n",
	} {
		if absent := succeed(t, input, "check", "-vc", "--column", "name", path); absent != "1\n" {
			t.Errorf("%.20q: -vc printed %q", input, absent)
		}
	}

	succeed(t, "7\n", "build", "-o", path, "--keys", "int", "-p", "1e-9")
	if absent := succeed(t, " 7 \n 8 \n", "check", "-v", path); absent != " 8 \n" {
		t.Errorf("-v printed %q", absent)
	}
}
