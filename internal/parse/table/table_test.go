package table

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/parse/lines"
)

func pick(column, text string) ([]string, error) { return pickAfter(text, column, text) }

// pickAfter is given head at once, and the rest a line at a time.
func pickAfter(head, column, text string) (values []string, err error) {
	c, err := NewColumn(Options{Columns: []string{column}})
	if err != nil {
		return nil, err
	}
	var raw []byte
	visit := func(row *Row) error {
		if raw = append(raw, row.Raw...); len(row.Picked) > 0 && isFilled(row.Picked[0]) {
			values = append(values, strings.TrimSpace(string(row.Picked[0])))
		}
		return nil
	}
	number, head := int64(1), head[:strings.LastIndexByte(head, '\n')+1]
	for _, piece := range append([]string{head}, slices.Collect(strings.Lines(text[len(head):]))...) {
		if err := c.Read(&lines.Chunk{Line: number, Data: []byte(piece)}, visit); err != nil {
			return nil, err
		}
		number += int64(strings.Count(piece, "\n"))
	}
	if err = c.End("in", visit); err == nil && string(raw) != text {
		panic(fmt.Sprintf("the rows of %q add up to %q", text, raw))
	}
	return values, err
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"clean":        "id,mail\n1,a\n2,b\n",
		"CRLF":         "id,mail\r\n1,a\r\n2,\"b\"\r\n",
		"semicolons":   "id;mail;sum\n1;a;1,5\n2;b;2,5\n",
		"tabs":         "id\tmail\tnote\n1\ta\t5\" disk, blue\n2\tb\n",
		"bars":         "id | mail\n1 | a\n2 | b",
		"title":        "Customers\n\nid,mail\n1,a\n2,b\n",
		"padded title": "Customers,,\n,,\nid,mail,\n1,a,\n,,\n2,b,\n",
		"sep line":     "sep=;\nid;mail\n1;a\n2;b\n",
		"quotes":       "\"id\", \"mail\"\n\"1,0\", \"a\"\n\"say \"\"2\"\"\",b\n",
		"line breaks":  "id,mail\n\"one\n\n# 1,x\nmore\",a\n2,b\n",
		"comments":     "# a feed\n#\nid,mail\n1,a\n2,b\n# END, 2 rows, \"bye\n",
		"tall header":  "\"row\n\nid\",mail,\"a\r\nnote\"\n1,a,\n2,b,\n",
		"tall # row":   "id,mail,note\n# 1,a,\"x\ny,z\"\n2,b,c\n# 5\" disk,\"x\"\n",
		"empty cell":   "id,mail\n1,a\n3,\n2,b\n",
	} {
		if got, err := pick("Mail", text); !slices.Equal(got, []string{"a", "b"}) || err != nil {
			t.Errorf("%s by name: %q, %v", name, got, err)
		}
		if got, err := pick("2", text); !slices.Equal(got, []string{"mail", "a", "b"}) || err != nil {
			t.Errorf("%s by number: %q, %v", name, got, err)
		}
	}
}

func TestOtherShapes(t *testing.T) {
	for _, c := range []struct{ column, text, want string }{
		{"mail", "mail\tnote\na\t\"so\nb\tx\nc\tthere\"\nd\t\"end\n", "a b c d"},
		{"1", "a\t\"so\t1\nb\tx\t2\nc\tthere\"\t3\n", "a b c"},
		{"3", "1\t\"x\ty\"\ta\n2\t\"x\ty\"\tb\n", "a b"},
		{"mail", "id,mail\n1,a\n\"id\",\"mail\"\n2,b\n", "a b"},
		{"mail", "1,a\nid,mail\nz,b\n", "a b"},
		{"mail", "Customers, May\nid,mail\n1,a\n", "a"},
		{"mail", "# type,mail\nmail,a@x\n", "a@x"},
		{"mail", "# see,mail\nmail,id,n\na,1,2\n", "a"},
		{"mail", "# Columns: id, mail\nid,mail\n1,a\n", "a"},
		{"mail", "Ann, a@x\nname, mail\nZed, z@x\n", "a@x z@x"},
		{"mail", "a@x,\nmail,note\nz@x,n\n", "a@x z@x"},
		{"mail", "a@x\nmail\nz@x\n", "a@x z@x"},
		{"mail", "#fields\tid\tmail\n#types\tcount\tstring\n1\ta\n", "a"},
		{"3", "\"so\tthere\"\ta\nx\ty\tb\n", "a b"},
		{"mail", "mail\tnote\na\t\"two\nlines\"\n\"b\"\t\"x\ty\"\n", "a b"},
		{"mail", "# \"id\",\"mail\"\n1,a\n// note\n; note\n#2,b\n", "a b"},
		{"mail", "#separator \\x09\n#fields\tid\tmail\n1\ta\n#close\n", "a"},
		{"mail", "id,mail\r\n1,a\r\n\ufeffid,mail\n2,b\n", "a b"},
		{"mail", "# note\n{\"Mail\":\"a\"}\n\n{\"id\":1}\n{\"mail\":null}\n{\"mail\":\"\\u0062\"}\n" +
			"{\"mail\":12345678901234567890}", "a b 12345678901234567890"},
		{"id", `{"id":"\ud800"}` + "\n" + `{"id":"\ud801"}` + "\n" + `{"id":"\uFFFD"}`, `\ud800 \ud801 ` + "\ufffd"},
		{"user.mail", "{\"user\":{\"mail\":\"a\"}}\n{\"user.mail\":\"b\"}\n", "a b"},
	} {
		if got, err := pick(c.column, c.text); strings.Join(got, " ") != c.want || err != nil {
			t.Errorf("%q: %q, %v; want %s", c.text, got, err, c.want)
		}
	}
}

func TestSeparatorWithoutAHeader(t *testing.T) {
	for name, text := range map[string]string{
		"after comments":     strings.Repeat("# a feed\n\n", 2*sniffedRows) + "a;1\nb;2\n",
		"after a title":      "Customers, May\na\t1\nb\t2\n",
		"commas in a cell":   "a\tx,y,z\nb\tx,y,z\n",
		"quoted semicolons":  "a,\"x;y;z\"\nb,\"x;y;z\"\n",
		"some decimal comma": "a;1\nb;2,5",
	} {
		for arrived := range len(text) + 1 {
			if got, err := pickAfter(text[:arrived], "1", text); err != nil ||
				!slices.Equal(got[len(got)-2:], []string{"a", "b"}) {
				t.Fatalf("%s, with %d bytes at hand: %q, %v", name, arrived, got, err)
			}
		}
	}
}

func TestAHeaderAboveKeysOfOneKind(t *testing.T) {
	isNumber := func(cell []byte) bool { return cell[0] <= '9' }
	for text, want := range map[string]string{
		"id,name\n1,a\n2,b\nid,name\n3,c\n":    "1 2 3",
		"Customers, May\nid,name\n1,a\n":       "1",
		"Customers\nid\n1\nid\n2\n":            "1 2",
		"1\n2\nunknown,see ticket\n3,x\n4,y\n": "1 2 3 4",
		"id,name\nA17,x\n1,a\n":                "A17 1",
	} {
		c, _ := NewColumn(Options{Columns: []string{"1"}, IsKey: isNumber})
		var got []string
		visit := func(row *Row) error {
			if len(row.Picked) > 0 && isFilled(row.Picked[0]) {
				got = append(got, strings.TrimSpace(string(row.Picked[0])))
			}
			return nil
		}
		err := cmp.Or(c.Read(&lines.Chunk{Line: 1, Data: []byte(text)}, visit), c.End("in", visit))
		if err == nil && strings.Join(got, " ") != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %q, %v; want %s", text, got, err, want)
		}
	}
}

func TestAnOpenCellDoesNotChangeTheDelimiter(t *testing.T) {
	if got, err := pickAfter("", "1", "a,1\nb,\"x\ny;z\ny;z\n\"\nc,3\n"); strings.Join(got, " ") != "a b c" ||
		err != nil {
		t.Errorf("%q, %v", got, err)
	}
}

func TestTitleThatIsTheColumnsName(t *testing.T) {
	for _, text := range []string{"Mail\n\nid,mail\n1,mail\n2,b\n", "Mail;;\nid;mail\n1;mail\n2;b\n",
		"mail\nmail\nb\n"} {
		if got, err := pick("mail", text); !slices.Equal(got, []string{"mail", "b"}) || err != nil {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	}
}

func TestTitleWithAStrayQuote(t *testing.T) {
	for _, text := range []string{"\"May\nid,mail\n1,a\n", "Disks, 5\"\nid,mail,3\" bays\n1,a,2\n",
		"\"May\n\"row\nid\",mail\n1,a\n"} {
		if got, err := pick("mail", text); !slices.Equal(got, []string{"a"}) || err != nil {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	}
}

func TestBadTablesNameTheCause(t *testing.T) {
	for _, c := range []struct{ column, text, want string }{
		{"mail", "Title\nid,email\n1,a\n", `"id,email"`},
		{"mail", strings.Repeat("a,b\n", 2*maxTitles) + "mail\n", "no column is named"},
		{"mail", "mail,mail\na,b\n", "several columns"},
		{"mail", "id,mail\n1\n", "no column 2"},
		{"mail", "name,mail\nLee, Ann,a\n", "3 cells"},
		{"mail", "id,mail\n\"1,a\n2,b\n", "never closed"},
		{"mail", "id,mail\n\"1,a\n" + strings.Repeat(strings.Repeat("x", 1023)+"\n", 1025), "within 1 MiB"},
		{"mail", "id,mail\n# see,\"x\n1,a\n2,\"b\n", "quote"},
		{"mail", "id,mail\n\"1\"x,a\n", "quote"},
		{"3", "1,a\n2,b\n", "no column 3"},
		{"1", "a;1,50\nb;2,75\n", "both ',' and ';'"},
		{"1", "u1@mail.example;Main St 1, Springfield, US\nu2@mail.example;Elm St 2, Salem, US\n",
			"choose the delimiter"},
		{"1", "a;Main St, Salem, US\nb;Elm St, Salem, US\nc;Oak St; rear, Salem, US\n", "choose the delimiter"},
		{"mail", "ail\":\"a\"}\n{\"mail\":\"b\"}\n", "header seems to be"},
		{"mail", "{\n\"mail\": \"b\"\n}\n", "not JSON Lines"},
		{"mail", "mail,n\na,1\nn,mail\n2,b\n", "another order"},
		{"mail", "mail,n\na,1\nmail;n\nb;2\n", "choose the delimiter"},
		{"3", "1,\"Ann \\\"A\\\" Lee\",a\n2,x,b\n3,y,c\n", "line 1"},
		{"mail", "# kind,mail\nmail,ann\nsms,bob\n", "lines 1 and 2 could each be the header"},
		{"2", "id,mail\n1,a\r2,b\n", "CR alone"},
		{"mail", strings.Repeat("# "+strings.Repeat("x", 1<<17)+"\n", 9) + "id\n", "no column is named"},
		{"1", "[\"a\",1]\n[\"b\",2]\n", "not a JSON object"},
		{"1", strings.Repeat("a,1\n", sniffedRows) + "b;2\n", "choose the delimiter"},
		{"1", "a\tb\tc\nd\t\"e\nf\tg\"\th\ni\tj\tk\n", "one row or several"},
		{"mail", "{\"id\":1}\n", "no record has the key"},
		{"mail", "{\"mail\":[\"a\"]}\n", "not one value"},
		{"mail", "{\"mail\":\"a\"}\n{\"mail\":\"b", "line 2"},
		{"mail", "{\"mail\":\"a\",\"n\":NaN}\n{\"mail\":\"b\"}\n", "line 1"},
		{"mail", "[\n{\n\"mail\": \"a\"\n}\n]\n", "not JSON Lines"},
		{"0", "1,a\n", "the first is 1"},
	} {
		if _, err := pick(c.column, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: %v, want %q", c.text, err, c.want)
		}
	}
}

func TestAMissingKeyIsSaidBeforeTheEnd(t *testing.T) {
	var said []string
	c, err := NewColumn(Options{Columns: []string{"idd"}, Say: func(text string) { said = append(said, text) }})
	if err == nil {
		err = c.Read(&lines.Chunk{Line: 1, Data: bytes.Repeat([]byte("{\"id\":1}\n"), 3*maxKeyless)},
			func(*Row) error { return nil })
	}
	if err != nil || len(said) != 1 || !strings.Contains(said[0], `"idd"`) {
		t.Errorf("%q, %v", said, err)
	}
}

func FuzzColumn(f *testing.F) {
	f.Add("a,\"b\"\n", "c;d\ne")
	f.Fuzz(func(t *testing.T, other, value string) {
		_, _ = pick("2", other+value) // any text may fail, but must not panic

		var table bytes.Buffer
		if err := csv.NewWriter(&table).WriteAll([][]string{{"id", "other", "key"}, {"1", other, value},
			{"2", "", "end"}}); err != nil {
			t.Fatal(err)
		}
		want := []string{strings.TrimSpace(strings.ReplaceAll(value, "\r\n", "\n")), "end"}
		if got, err := pick("key", table.String()); !slices.Equal(got,
			slices.DeleteFunc(want, func(s string) bool { return s == "" })) || err != nil {
			t.Errorf("%q gave %q, %v", &table, got, err)
		}
	})
}
