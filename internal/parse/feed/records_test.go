package feed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/parse/table"
	"github.com/bloomline/bloomline/internal/test/testenv"
)

func conditions(t *testing.T, texts ...string) []table.Condition {
	parsed := make([]table.Condition, len(texts))
	for i, text := range texts {
		testenv.Check(t, parsed[i].UnmarshalText([]byte(text)))
	}
	return parsed
}

const (
	mispEvent = `{"Event":{"Attribute":[{"type":"ip-dst","category":"a","value":"<A>"},` +
		`{"type":"ip-dst","category":"b","comment":"x","value":"<B>"}]}}`
	stixBundle = `{"type":"bundle","objects":[{"type":"indicator","pattern":"[ipv4-addr:value = '<A>']"},` +
		`{"type":"indicator","labels":["c2"],"pattern":"[ipv4-addr:value = '<B>']"}]}`
)

func TestWhereMayNameAValueThatLooksLikeAComment(t *testing.T) {
	got, err := read(expand("ip,tag\n<A>,C #1\n<B>,C #2\n"), Options{Where: conditions(t, "tag=C #1")})
	if err != nil || got != expand("<A>") {
		t.Errorf("%q, %v", got, err)
	}
}

func TestAConditionThatCannotPickIsRefused(t *testing.T) {
	const reports = `[{"ip":"<A>","reports":[{"kind":"ssh"}]},{"ip":"<B>","reports":[{"kind":"spam"}]}]`
	for _, c := range []struct{ feed, columns, where, want string }{
		{reports, "", "kind!=ssh", "below the entry"},
		{reports, "ip", "reports.kind=ssh", "below the entry"},
		{mispEvent, "", "comment=x", "the first records lack"},
	} {
		_, err := read(expand(c.feed), Options{Columns: strings.Fields(c.columns), Where: conditions(t, c.where)})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q where %s: %v", c.feed, c.where, err)
		}
	}
}

func TestAnAllowlistsNotesAndDeletedRowsAreNoEntries(t *testing.T) {
	const feed = `{"whitelist":[{"ip":"<A>","note":"<B>"},{"ip":"192.0.2.1","deleted":true}]}`
	if got, err := read(expand(feed), Options{Allow: true}); err != nil || got != expand("<A>") {
		t.Errorf("%q, %v", got, err)
	}
}

func TestWhere(t *testing.T) {
	const registry = "xx|AQ|ipv4|<A>|1|20260303|assigned\nxx||ipv4|<B>|1||reserved\n" +
		"yy|BV|ipv4|192.0.2.1|1|20260303|allocated\n"
	for _, c := range []struct{ feed, where, want string }{
		{"ip,cc,n\n<A>,AQ,1\n<B>, aq ,2\n192.0.2.1,BV,2\n", "CC=Aq n=2", "<B>"},
		{"ip,org\n<A>,\"One,Inc\"\n<B>,One\n", `org="one,inc"`, "<A>"},
		{"ip,tag\n<A>,\"C #1\"\n<B>,C # a comment\n", "tag=c", "<B>"},
		{mispEvent, "category!=a", "<B>"},
		{stixBundle, "labels=c2", "<B>"},
		{stixBundle, "labels=", "<A>"},
		{"ip,end\n<A>,\n<B>,May\n", "end=", "<A>"},
		{"<A> deny\n<B> allow\n", "2!=allow", "<A>"},
		{"<A>,x\n<B>,y\n", "2=y", "<B>"},
		{"ip,action\n<A>,allow\n<B>,deny\n", "action=allow", "<A>"},
		{"ip,deleted\n<A>,true\n<B>,false\n", "deleted=true", "<A>"},
		{"kind,a,b\nx,<A>,\ny,,<B>\n", "kind=y", "<B>"},
		{registry, "country!=AQ", "192.0.2.1"},
		{registry, "status=reserved", "<B>"},
		{registry, "registry=xx", "<A>"},
		{"#fields\tindicator\tindicator_type\tmeta.source\n<A>\tIntel::ADDR\tx\n<B>\tIntel::ADDR\ty\n", "meta.source=y",
			"<B>"},
		{`[{"ip":"<A>","ports":[22,80]},{"ip":"<B>","ports":[25]}]`, "ports=80", "<A>"},
		{`[{"action":"allow","to":[{"ip":"<A>","n":1}]},{"action":"deny","to":[{"ip":"<B>","n":1}]}]`, "to.n=1", "<B>"},
	} {
		where := conditions(t, strings.Fields(c.where)...)
		got, err := read(expand(c.feed), Options{Where: where})
		if err = errors.Join(err, table.CheckConditions(where)); err != nil || got != expand(c.want) {
			t.Errorf("%q where %s: %q, %v", c.feed, c.where, got, err)
		}
	}
}

func TestAFeedWithoutTheColumnIgnoresTheCondition(t *testing.T) {
	for _, feed := range []string{"<A>\n", "<A> ; note\n", "n,ip\n1,<A>\n", `[{"ip":"<A>"}]`, "deny <A>;\n",
		`{"Attribute":[{"type":"ip-dst","value":"<A>"}]}`,
	} {
		where := conditions(t, "country=AQ")
		if got, err := read(expand(feed), Options{Where: where}); got != expand("<A>") || err != nil {
			t.Errorf("%q: %q, %v", feed, got, err)
		}
		if err := table.CheckConditions(where); !errors.Is(err, table.ErrCondition) {
			t.Errorf("%q has the column: %v", feed, err)
		}
	}
}

func TestRowsPastTheSample(t *testing.T) {
	many := func(row string) string { return strings.Repeat(row, sampleRecords+1) }
	digests := many("md5," + strings.Repeat("ab", 16) + "\n")
	for _, c := range []struct{ feed, where, last, refusal string }{
		{feed: "type,value\n" + digests + "filename,a.zip\ndomain,a.example\n", last: "a.example"},
		{feed: "what,value\n" + digests + "domain,a.example\nfilename,a.zip\n", last: "a.example"},
		{feed: "what,value\n" + many("filename,a.zip\n") + "domain,a.example\n",
			refusal: `"filename" (1001), "domain" (1)`},
		{feed: "ip,class\n" + many("<A>,bad\n") + "<B>,benign\n<A>,bad\n", refusal: `"bad" (1002), "benign" (1)`},
		{feed: "ip,action\n" + many("<A>,deny\n") + "<B>,log\n", refusal: `"deny" (1001), "log" (1)`},
		{feed: "ip,domain\n" + many("<A>,\n") + "<B>,a.example\n", refusal: "line 1003"},
		{feed: "ip,cc\n" + many("<A>,AQ\n") + "<B>,BV\n", where: "cc=BV", last: "<B>"},
		{feed: many(`{"ipv4":"<A>"}`+"\n") + `{"ipv6":"2001:db8::1"}`, last: "2001:db8::1"},
		{feed: many(`{"ip":"<A>"}`+"\n") + `{"ip":"<B>","cc":"BV"}`, where: "cc=BV", refusal: "the first records lack"},
		{feed: many(`{"ip":"<A>"}`+"\n") + `{"ip":"192.0.2.0","prefix":24}`, last: "192.0.2.0/24"},
	} {
		got, err := read(expand(c.feed), Options{Where: conditions(t, strings.Fields(c.where)...)})
		last := got[strings.LastIndexByte(got, ' ')+1:]
		if c.refusal == "" && (err != nil || last != expand(c.last)) || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%.40q: ends with %q, %v", c.feed, last, err)
		}
	}
}

// TestTablesAndJSONAgreeWithAModel writes the same random rows in three ways.
func TestTablesAndJSONAgreeWithAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	for range 100 {
		csv := "note,value,kind,action,cc\nx,z.example,domain,block,AQ\n"
		objects := []string{`{"value":"z.example","kind":"domain","action":"block","cc":"AQ"}`}
		want := []string{"z.example"}
		for i := range random.IntN(20) {
			kind, action, cc := pick("domain", "IPv4", "filename"), pick("block", "Deny", "allow"), pick("AQ", "BV")
			note, value := pick("", "OK", "not allowed", "a domain", "see 192.0.2.99"), fmt.Sprint("h", i, ".example")
			if kind == "IPv4" {
				value = fmt.Sprint("192.0.2.", 2*i)
			}
			csv += strings.Join([]string{note, value, kind, action, cc}, ",") + "\n"
			objects = append(objects,
				fmt.Sprintf(`{"note":%q,"value":%q,"kind":%q,"action":%q,"cc":%q}`, note, value, kind, action, cc))
			if kind != "filename" && action != "allow" && cc == "AQ" {
				want = append(want, value)
			}
		}
		slices.Sort(want)
		for _, feed := range []string{csv, strings.Join(objects, "\n"),
			`{"rows":[` + strings.Join(objects, ",") + "]}"} {
			got, err := read(feed, Options{Where: conditions(t, "cc=AQ")})
			if err != nil || !slices.Equal(slices.Sorted(strings.FieldsSeq(got)), want) {
				t.Fatalf("%s\ngives %q, %v; want %q", feed, got, err, want)
			}
		}
	}
}
