package server

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/test/testenv"
)

// exchange is a command and the reply that RedisBloom gave to it.
type exchange struct {
	Proto       int
	Case, Reply string
	Cmd         []string
}

// TestTranscript replays what RedisBloom 8.8.0 answered: singly, and as one pipeline.
func TestTranscript(t *testing.T) {
	recorded, err := os.ReadFile("testdata/transcript.jsonl")
	testenv.Check(t, err)
	cases, total := map[string][]exchange{}, 0
	for line := range strings.Lines(string(recorded)) {
		var e exchange
		testenv.Check(t, json.Unmarshal([]byte(line), &e))
		name := fmt.Sprint(e.Case, e.Proto)
		cases[name] = append(cases[name], e)
		total++
	}
	if total != 230 {
		t.Fatalf("%d exchanges", total)
	}
	addr, _ := start(t, nil)
	for name, exchanges := range cases {
		for _, pipelined := range []bool{false, true} {
			w := dial(t, addr)
			w.replay(name, exchanges, pipelined)
			w.Close()
		}
	}
}

// replay sends one case's commands to an empty server, and compares the replies.
func (w *wire) replay(name string, exchanges []exchange, pipelined bool) {
	w.play("FLUSHALL => +OK")
	if exchanges[0].Proto == 3 {
		w.play("HELLO 3 => %7...")
	}
	if pipelined {
		var all string
		for _, e := range exchanges {
			all += encode(e.Cmd...)
		}
		w.send(all)
	}
	for _, e := range exchanges {
		if !pipelined {
			w.send(encode(e.Cmd...))
		}
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(e.Reply), "<size>", `\d+`) + "$")
		if got := w.reply(); !want.MatchString(got) {
			w.t.Errorf("%s: %q: got %q, want %q", name, e.Cmd, got, e.Reply)
		}
	}
}

// generalCommands is a script of commands that are separated by semicolons.
const generalCommands = `
	PING; ping hi; PING a b; ECHO "a\r\nb"; ECHO; NOSUCH; nosuch "a\r\nb" c; SELECT 0; SELECT 99; SELECT x; AUTH x;
	AUTH default x; AUTH other x; HELLO 4; HELLO x; HELLO 2 bogus; CLIENT GETNAME; CLIENT SETNAME "a b";
	CLIENT SETNAME me; CLIENT GETNAME; DBSIZE; EXISTS a a z; TYPE z; TTL z; TTL a; PERSIST a; EXPIRE z 5; EXPIRE a x;
	EXPIRE a 9223372036854775807; EXPIRE a 5 bogus; EXPIRE a 5000 XX; EXPIRE a 5000 GT; EXPIRE a 5000 NX;
	EXPIRE a 6000 NX; EXPIRE a 4000 GT; EXPIRE a 6000 XX GT; EXPIRE a 7000 LT; EXPIRE b 7000 LT; EXPIRE a 1 NX XX;
	EXPIRE a 1 GT LT; RENAME z y; RENAME a a; RENAME a b; EXISTS a; PERSIST b; PERSIST b; EXPIRE c -1; EXISTS c;
	SCAN x; SCAN 0 COUNT 0; SCAN 0 COUNT x; SCAN 0 MATCH; SCAN 0 TYPE string; SCAN 0 MATCH *y; SCAN 0 MATCH x\*;
	SCAN 0 MATCH [c-a]; SCAN 0 MATCH ?[^*]*; SCAN 0 MATCH [; SCAN 0 MATCH *x*/*; SCAN 0 MATCH x[\*];
	CONFIG GET nosuch; CONFIG GET MAXMEMORY-POLICY; COMMAND INFO nosuch; EXEC; DISCARD; MULTI; MULTI; PING;
	RENAME z y; EXEC; MULTI; DEL b; DISCARD; MULTI; DEL b; NOSUCH; PING; EXEC; MULTI; TTL; EXEC; MULTI; SAVE; EXEC;
	PTTL z; PTTL b; EXPIRETIME b; PEXPIRETIME z; PEXPIRE b x; PEXPIRE z 5; PEXPIRE b 9223372036854775807;
	EXPIRE b -9223372036854775807; PEXPIRE b 500000; EXPIREAT b 9223372036854775807; EXPIREAT b 4102444800;
	PEXPIRETIME b; PEXPIREAT b 4102444800499 GT; EXPIRETIME b; PEXPIREAT b 4102444800500 LT;
	PEXPIREAT b 4102444800500 XX; EXPIRETIME b; EXPIREAT b 5 GT; PEXPIREAT b 9223372036854775807; PERSIST b;
	EXPIREAT p 5; PEXPIRE q 0; EXISTS p q; TOUCH b b z; TOUCH; KEYS *y; KEYS z*; KEYS; RENAMENX z y; RENAMENX b b;
	RENAMENX b x/y; RENAMENX r s; EXISTS r s; UNLINK s s z; UNLINK; ROLE; ROLE x; MEMORY USAGE z;
	MEMORY USAGE z SAMPLES 0; MEMORY USAGE; MEMORY USAGE z SAMPLES; MEMORY USAGE z SAMPLES x;
	MEMORY USAGE z SAMPLES -1; SELECT 15; DBSIZE; EXISTS b; KEYS *; SCAN 0; FLUSHDB; FLUSHDB now; FLUSHDB SYNC x;
	SELECT 16; SELECT -1; MULTI; SELECT 0; DBSIZE; EXEC; DBSIZE; MULTI; EXEC; DEL b b z; SAVE; FLUSHALL now;
	FLUSHDB ASYNC; DBSIZE; FLUSHALL ASYNC; LASTSAVE x; BGSAVE now; BGSAVE SCHEDULE; QUIT`

// TestAgainstRedis compares the commands around BF.* with Redis's own, on keys that each server makes its way.
func TestAgainstRedis(t *testing.T) {
	testenv.SkipIfShort(t)
	// Redis cannot choose a free port, and another test could take one chosen for it.
	t.Chdir(t.TempDir())
	program := testenv.Tool(t, "redis-server")
	testenv.Start(t, exec.Command(program, "--port", "0", "--unixsocket", "socket", "--save", ""))
	testenv.Eventually(t, "Redis", func() bool {
		conn, err := net.Dial("unix", "socket")
		return err == nil && conn.Close() == nil
	})
	redis, ours := dialOver(t, "unix", "socket"), connect(t, nil)
	for _, name := range []string{"a", "b", "c", "x/y", "x*", "p", "q", "r"} {
		redis.ask("SADD", name, "item")
		ours.ask("BF.ADD", name, "item")
	}
	for command := range strings.SplitSeq(generalCommands, ";") {
		command = strings.TrimSpace(command) + "\r\n"
		redis.send(command)
		ours.send(command)
		if got, want := ours.reply(), redis.reply(); got != want {
			t.Errorf("%q: got %q, Redis says %q", command, got, want)
		}
	}
	ours.ends("")
	redis = dialOver(t, "unix", "socket") // its child must not outlive the folder
	testenv.Eventually(t, "Redis's snapshot", func() bool { return redis.info("rdb_bgsave_in_progress") == "0" })
}

func TestOperatorCommands(t *testing.T) {
	w := connect(t, nil)
	w.play(`
		BF.ADD f a => :1
		EXPIRE f 5000 => :1
		RENAME f g => +OK
		SCAN 0 TYPE MBbloom-- => *2 $1 0 *1 $1 g
		INFO keyspace => $44 # Keyspace db0:keys=1,expires=1,avg_ttl=0
		CONFIG GET append* appendonly => *4 $10 appendonly $3 yes $11 appendfsync $8 everysec
		CONFIG SET dir elsewhere => -ERR unknown subcommand...
		COMMAND COUNT => :50
		COMMAND INFO del => *1 *10 $3 del :-2 *1 +write :1 :-1 :1 *0 *0 *0 *0
		COMMAND DOCS nosuch ping => *2 $4 ping *4 $7 summary...
		COMMAND LIST => *50 $9 bf.exists...
		CLIENT TRACKING on => -ERR unknown subcommand...
		CLIENT SETINFO lib-name mine => +OK
		CLIENT ID => :1
		BF.RESERVE big 0.001 1000000000 => -OOM ...
		BF.RESERVE strict 1e-30 1000 => -ERR a rate of 1e-30 is out of reach...
		MODULE LIST => *1 *8 $4 name $2 bf $3 ver :80800...
		BF.SCANDUMP g -1 => -ERR the cursor...
		BF.LOADCHUNK h 1 other => -ERR this is not the first chunk of a dump from RedisBloom or Bloomline
		HELLO 3 SETNAME me => %7 $6 server $9 bloomline...
		CONFIG GET databases => %1 $9 databases $2 16`)
	w.play("BF.RESERVE strict 1e-12 10000000 => " +
		"-ERR with 64-bit hashes, a scalable filter cannot keep a rate of 1e-12 for 10000000 items...")
	list := w.ask("CLIENT", "LIST")
	if !strings.Contains(list, " name=me ") || !strings.Contains(list, " lib-name=mine ") {
		t.Errorf("CLIENT LIST: %q", list)
	}
	if ttl := w.ask("TTL", "g"); !regexp.MustCompile(`^:(5000|4\d\d\d)\r`).MatchString(ttl) {
		t.Errorf("TTL: %q", ttl)
	}
	if reply := w.ask("BF.ADD", strings.Repeat("n", 70_000), "a"); !strings.Contains(reply, "name is longer") {
		t.Errorf("a long name: %q", reply)
	}
}

func TestDatabasesAreApart(t *testing.T) {
	dir := t.TempDir()
	addr, stop := startIn(t, dir, nil)
	w := dial(t, addr)
	w.send("BF.ADD f zero\r\nSELECT 2\r\nBF.ADD f two\r\nSELECT 3\r\nBF.ADD f three\r\nFLUSHDB\r\nQUIT\r\n")
	w.ends("+OK")
	stop()
	addr, _ = startIn(t, dir, nil)
	dial(t, addr).play(`
		BF.MEXISTS f zero two => *2 :1 :0
		SELECT 2 => +OK
		BF.MEXISTS f zero two => *2 :0 :1
		MULTI => +OK
		BF.ADD g a => +QUEUED
		PEXPIRE g 500000 => +QUEUED
		EXEC => *2 :1 :1
		INFO keyspace => $76 # Keyspace db0:keys=1,expires=0,avg_ttl=0 db2:keys=2,expires=1,avg_ttl=0
		FLUSHALL => +OK
		INFO keyspace => $12 # Keyspace`)
}

func TestInsertTakesShortOptions(t *testing.T) {
	connect(t, nil).play(`
		BF.INSERT f NOCR ITEM a => -ERR not found
		BF.INSERT f CAP 2 ERR 1e-9 NOSCALE ITEM a b c => *3 :1 :1 -ERR non scaling filter is full
		BF.INSERT g c 7 exp 3 i a => *1 :1
		BF.INFO g EXPANSION => *1 :3
		BF.INFO g CAPACITY => *1 :7
		BF.INSERT g "" ITEMS a => -Unknown argument received`)
}

func (w *wire) info(name string) string {
	_, rest, _ := strings.Cut(w.ask("INFO", "all"), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func TestInfoCounts(t *testing.T) {
	w := connect(t, nil)
	w.send("BF.ADD f a\r\nBF.EXISTS f a\r\nBF.MEXISTS f a b\r\nBF.EXISTS f b\r\n" +
		"BF.EXISTS g a\r\nBF.EXISTS f\r\nBF.INFO g\r\n")
	for range 7 {
		w.reply()
	}
	for _, want := range [][2]string{
		{"total_commands_processed", "6"}, {"keyspace_hits", "3"}, {"keyspace_misses", "2"},
		{"cmdstat_bf.exists", `calls=3,usec=\d+,usec_per_call=\d+\.\d\d,rejected_calls=1,failed_calls=0`},
		{"cmdstat_bf.info", "calls=1,.*,failed_calls=1"},
		{"arch_bits", "32|64"}, {"rdb_changes_since_last_save", "2"}, {"rdb_saves", "0"},
	} {
		if got := w.info(want[0]); !regexp.MustCompile("^(" + want[1] + ")$").MatchString(got) {
			t.Errorf("%s is %q, want %s", want[0], got, want[1])
		}
	}
	w.play("BGSAVE => +Background saving started")
	testenv.Eventually(t, "the snapshot", func() bool { return w.info("rdb_bgsave_in_progress") == "0" })
	if saves, changes := w.info("rdb_saves"), w.info("rdb_changes_since_last_save"); saves != "1" || changes != "0" {
		t.Errorf("%s saves, and %s changes since", saves, changes)
	}
	w.play("LASTSAVE => :" + w.info("rdb_last_save_time"))
	var memory int
	_, err := fmt.Sscanf(w.ask("MEMORY", "USAGE", "f"), ":%d", &memory)
	if err != nil || fmt.Sprint(memory) != w.info("used_memory") {
		t.Errorf("MEMORY USAGE is %d of %s: %v", memory, w.info("used_memory"), err)
	}
}

func TestScanSeesEveryNameThatStays(t *testing.T) {
	w := connect(t, nil)
	for i := range 100 {
		w.ask("BF.ADD", fmt.Sprint("goes", i), "x")
		w.ask("BF.ADD", fmt.Sprint("stays", i), "x")
	}
	seen := map[string]int{}
	for i, cursor := 0, "0"; i == 0 || cursor != "0"; i++ {
		fields := strings.Fields(w.ask("SCAN", cursor, "COUNT", "7", "MATCH", "stays*"))
		for cursor = fields[2]; len(fields) > 4; fields = fields[:len(fields)-2] {
			seen[fields[len(fields)-1]]++
		}
		w.ask("DEL", fmt.Sprint("goes", 2*i))
		w.ask("RENAME", fmt.Sprint("goes", 2*i+1), fmt.Sprint("stays", 99-i))
		w.ask("BF.ADD", fmt.Sprint("comes", i), "x")
	}
	for i := range 100 {
		if n := seen[fmt.Sprint("stays", i)]; n != 1 {
			t.Errorf("name %d came %d times", i, n)
		}
	}
}

// TestBatchingChangesNoReply sends one history singly, as a pipeline and as a transaction.
func TestBatchingChangesNoReply(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var commands []string
	for range 300 {
		name := []string{"grows", "fixed", "missing"}[random.IntN(3)]
		forms := []string{
			"BF.EXISTS %s %[2]d", "BF.MEXISTS %s %d %d %d", "BF.CARD %[1]s",
			"BF.INSERT %s NOCREATE ITEMS %d %d %d", "BF.INSERT %s CAPACITY x%d ITEMS %d %d",
		}
		if name != "missing" {
			forms = append(forms, "BF.ADD %s %[2]d", "BF.MADD %s %d %d %d")
		}
		form := forms[random.IntN(len(forms))]
		for range 1 + random.IntN(6) {
			command := fmt.Sprintf(form+"\r\n", name, random.IntN(200), random.IntN(200), random.IntN(200))
			commands = append(commands, command)
		}
	}
	w := connect(t, nil)
	reset := func() {
		w.play("FLUSHALL => +OK \n BF.RESERVE grows 1e-12 2 => +OK \n BF.RESERVE fixed 1e-12 90 NONSCALING => +OK")
	}
	var want, got string
	reset()
	for _, command := range commands {
		w.send(command)
		want += w.reply()
	}
	reset()
	w.send(strings.Join(commands, ""))
	for range commands {
		got += w.reply()
	}
	if got != want || !strings.Contains(want, "filter is full") {
		t.Errorf("pipelined:\n%q\nsingly:\n%q", got, want)
	}
	reset()
	w.send("MULTI\r\n" + strings.Join(commands, ""))
	for range 1 + len(commands) {
		w.reply()
	}
	if got := w.ask("EXEC"); got != fmt.Sprintf("*%d\r\n%s", len(commands), want) {
		t.Errorf("in a transaction:\n%q\nsingly:\n%q", got, want)
	}
}

// FuzzCommands checks that any command gets exactly one well-formed reply.
func FuzzCommands(f *testing.F) {
	for _, cmd := range commandTable() {
		f.Add(strings.ReplaceAll("? 0 0.1 10\nbf.add 0 a\n? 0 0\nmulti\n? 0\n?\nexec", "?", cmd.name))
	}
	addr, _ := start(f, nil)
	w := dial(f, addr)
	f.Fuzz(func(t *testing.T, script string) {
		w.t = t
		for line := range strings.SplitSeq(script+"\ndiscard\nflushall", "\n") {
			if args := strings.Split(line, " "); !is([]byte(args[0]), "quit") {
				w.ask(args...)
			}
		}
		w.play("ECHO end => $3 end")
	})
}
