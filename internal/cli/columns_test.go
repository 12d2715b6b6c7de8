package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

func TestEachColumnsCellIsAKey(t *testing.T) {
	for _, c := range []struct{ table, first, second string }{
		{"from,n,to\nann,1,bob\n,2,cy\ndi,3,\n", "from", "to"},
		{"from,n,to\nann,1,bob\n,2,cy\ndi,3,\n", "1", "to"},
		{"ann,1,bob\n,2,cy\ndi,3,\n", "3", "1"},
		{`{"from":"ann","x":{"to":"bob"}}` + "\n" + `{"x":{"to":"cy"}}` + "\n" + `{"from":"di"}`, "from", "x.to"},
	} {
		const all = "ann\nbob\ncy\ndi\n"
		path, columns := filterPath(t), []string{"--column", c.first, "--column", c.second}
		succeed(t, c.table, append([]string{"build", "-o", path, "--counting", "-p", "1e-9"}, columns...)...)
		if got := succeed(t, all+"from\nto\n1\n", "check", path); got != all {
			t.Errorf("%+v: the filter has %q", c, got)
		}
		succeed(t, c.table, append([]string{"remove", path}, columns...)...)
		if got := succeed(t, all, "check", path); got != "" {
			t.Errorf("%+v: remove left %q", c, got)
		}
		succeed(t, c.table, append([]string{"add", path}, columns...)...)
		expectAllFound(t, path, all)
		attempt(c.table, "add", path, "--column", c.first, "--column", "typo").expectError(t, `"typo"`)
	}
}

// The table is long enough for several chunks, whose rows other cores parse.
func TestCheckPrintsEachRowWithOrWithoutV(t *testing.T) {
	path := filterPath(t)
	succeed(t, "yes\n", "build", "-o", path, "-p", "1e-9")
	cells := []string{"yes", "no", "", " ", "yes"}
	for _, columns := range [][]string{{"--column", "a"}, {"--column", "a", "--column", "b"}} {
		var table, matching, others strings.Builder
		table.WriteString("id,a,b\n")
		for i := range 100_000 {
			a, b := cells[i%5], cells[i/7%5]
			row := fmt.Sprintf("%d,%s,%s\n", i, a, b)
			table.WriteString(row)
			if a == "yes" || b == "yes" && len(columns) == 4 {
				matching.WriteString(row)
			} else {
				others.WriteString(row)
			}
		}
		if succeed(t, table.String(), append([]string{"check", path}, columns...)...) != matching.String() {
			t.Errorf("%q selects other rows", columns)
		}
		if succeed(t, table.String(), append([]string{"check", "-v", path}, columns...)...) != others.String() {
			t.Errorf("%q with -v selects other rows", columns)
		}
	}
	const records = `{"a":"yes"}` + "\n" + `{"a":null}` + "\n" + `{"b":1}` + "\n"
	if got := succeed(t, records, "check", "-vc", "--column", "a", path); got != "2\n" {
		t.Errorf("%q records without a value", got)
	}
}

func TestCheckPrintsNoRowFromABadOneOn(t *testing.T) {
	path := filterPath(t)
	succeed(t, "1\n", "build", "-o", path, "--keys", "int", "-p", "1e-9")
	got := attempt("n,a,b\nx,,\nx,2,3\nx,4,5x\nx,,\n", "check", "-v", "--column", "a", "--column", "b", path)
	if got.expectError(t, ":4:"); got.stdout != "x,,\nx,2,3\n" {
		t.Errorf("it printed %q", got.stdout)
	}
}

func TestDedupeMakesOneKeyOfSeveralCells(t *testing.T) {
	const distinct = "a,b\n1,x\n2,x\n1,y\n12,3\n1,23\np\tq,r\np,q\tr\n" + `1,\N` + "\n1,\n"
	got := succeed(t, distinct+"2, x\n"+`1,\N`+"\n1,\n", "dedupe", "--column", "a", "--column", "b")
	if got != distinct+`1,\N`+"\n1,\n" {
		t.Errorf("it printed %q", got)
	}
	const nulls = "id\tn\n\\N\t1\n\\N\t2\n"
	if got := succeed(t, nulls, "dedupe", "--column", "id"); got != nulls {
		t.Errorf("it printed %q", got)
	}
}

func rowsOf(format string, first, end int) string {
	var rows strings.Builder
	for i := first; i < end; i++ {
		fmt.Fprintf(&rows, format+"\n", i)
	}
	return rows.String()
}

func TestBuildRefusesATableAsWholeLines(t *testing.T) {
	const row = "user%d@example.org,Ann,2024"
	path := filterPath(t)
	for _, table := range []string{
		rowsOf(row, 0, 2),
		rowsOf(row, 0, 50_000),
		"Customers\n# exported today\n\nemail,name,year\r\n" + rowsOf(row+"\r", 0, 5),
		rowsOf("user%d@example.org\tAnn", 0, 3) + "bob@example.org\t\n",
		rowsOf("user%d@example.org;Lee, Ann", 0, 3),
		rowsOf("user%d@example.org|", 0, 3),
		rowsOf(row, 0, 4) + "(4 rows)\n",
		rowsOf(row, 0, 10) + "bob@example.org,Bob\n" + rowsOf(row, 10, 500),
		"ann@example.org,\"two\nlines\"\nbob@example.org,one\n",
	} {
		attempt(table, "build", "-o", path).expectError(t, "--column")
		succeed(t, table, "build", "-o", path, "--literal")
		attempt(table, "add", path).expectError(t, "--column")
		expectAllFound(t, path, table)

		var stderr strings.Builder
		slowly := iotest.OneByteReader(strings.NewReader(table[:min(len(table), 8000)]))
		if Main([]string{"build", "-o", path}, slowly, io.Discard, &stderr) != exitError {
			t.Errorf("%.50q passes from a slow pipe", table)
		}
	}
	for _, list := range []string{
		"Lee, Ann\n",
		"https://example.org/?a=1,2\nhttps://example.org/?a=3,4\nhttps://example.org/\n",
		rowsOf("\tuser%d\t", 0, 5),
		mailboxes(0, 200) + rowsOf(row, 0, 5),
		rowsOf("Lee %d, Ann", 0, 9) + mailboxes(0, 20),
	} {
		succeed(t, list, "build", "-o", path)
	}
}

func TestCheckRefusesATableAsWholeLines(t *testing.T) {
	path := filterPath(t)
	succeed(t, mailboxes(0, 1000), "build", "-o", path, "-p", "1e-9")
	for format, column := range map[string]string{
		"user%d@example.org,Ann,2024":                 "--column 1",
		`"Lee, Ann";"user%d@example.org"`:             "--column 2",
		"7\tuser%d@example.org":                       "--column 2",
		`{"id":7,"to":{"mail":"user%d@example.org"}}`: "--column to.mail",
	} {
		table := "a header\n" + rowsOf(format, 0, 300)
		got := attempt(table, "check", "-v", path)
		if got.expectError(t, column); got.stdout != "" {
			t.Errorf("it printed %.50q first", got.stdout)
		}
		if succeed(t, table, "check", "-v", "--literal", path) != table {
			t.Errorf("%s with --literal", format)
		}

		ofLines := filterPath(t)
		succeed(t, rowsOf(format, 200, 300), "build", "-o", ofLines, "--literal", "-p", "1e-9")
		if succeed(t, table, "check", ofLines) != rowsOf(format, 200, 300) {
			t.Errorf("%s against a filter of whole lines", format)
		}
	}
}

// At this rate, nearly every row has some cell that is a false positive.
func TestFalsePositivesInWideRowsAreNoSignOfATable(t *testing.T) {
	var wide, withMembers strings.Builder
	for i := range 100 {
		cells := strings.ReplaceAll(rowsOf("cell%d", 200*i, 200*i+200), "\n", ",")
		fmt.Fprintf(&wide, "%send\n", cells)
		fmt.Fprintf(&withMembers, "%suser%d@example.org\n", cells, i)
	}
	path := filterPath(t)
	succeed(t, mailboxes(0, 5000), "build", "-o", path, "-n", "5000", "-p", "2%", "--seed", "1")
	succeed(t, wide.String(), "check", "-v", path)
	attempt(withMembers.String(), "check", "-v", path).expectError(t, "--column 201,")
}

func TestQuotedDigestsAreSentToColumn(t *testing.T) {
	row := fmt.Sprintf("%q,%q\n", strings.Repeat("a1", 16), strings.Repeat("b2", 20))
	attempt(row, "build", "-o", filterPath(t), "--keys", "hex").expectError(t, "--column")
}

func TestCheckPrintsTheHeaderOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, "192.0.2.1\n", "build", "-o", "text.blf", "-p", "1e-9")
	succeed(t, "192.0.2.1\n", "build", "-o", "ip.blf", "-p", "1e-9", "--keys", "ip")
	const header, member, other = "ip,n\r\n", "192.0.2.1,1\r\n", "192.0.2.2,2\r\n"
	testenv.Check(t, errors.Join(
		os.WriteFile("a.csv", []byte("\ufeffReport\r\n"+header+member+other), 0o666),
		os.WriteFile("b.csv", []byte(`"ip","n"`+"\n"+other+member), 0o666),
		os.WriteFile("c.csv", []byte("ip,x\n"+member), 0o666)))
	for _, filter := range []string{"text.blf", "ip.blf"} {
		for _, column := range []string{"ip", "1"} {
			check := []string{"check", "--header", "--column", column, filter, "a.csv"}
			for more, want := range map[string]string{
				"b.csv": header + member + member, "-v": header + other, "-vc": "1\n", "-q": "",
			} {
				if got := succeed(t, "", append(check, more)...); got != want {
					t.Errorf("%q %s: %q", check, more, got)
				}
			}
			attempt("", append(check, "c.csv")...).expectError(t, "c.csv: its header")
		}
	}
	got := attempt(header+other, "check", "--header", "--column", "ip", "ip.blf")
	if got.code != exitNothing || got.stdout != header {
		t.Errorf("with no row selected: %+v", got)
	}
	const record = `{"ip":"192.0.2.2"}` + "\n"
	if got := succeed(t, record, "check", "--header", "--column", "ip", "text.blf"); got != "" {
		t.Errorf("JSON Lines have the header %q", got)
	}
	attempt("", "check", "--header", "text.blf").expectError(t, "--column")
}

func TestATitleAndAHeaderDoNotHideAShortTable(t *testing.T) {
	path := filterPath(t)
	succeed(t, mailboxes(0, 10), "build", "-o", path, "-p", "1e-9")
	table := "Customers\nemail,name\n" + rowsOf("user%d@example.org,Ann", 0, 2)
	attempt(table, "check", path).expectError(t, "--column 1")
}
