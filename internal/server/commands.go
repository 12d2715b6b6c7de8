package server

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/bloomline/bloomline/internal/server/store"
)

// traits is a set of flags that say how a command is run.
type traits uint8

const (
	reads       traits = 1 << iota // runs under the store's shared lock
	writes                         // runs under its exclusive lock
	batched                        // only joins the session's batch, which takes the lock
	frees                          // only deletes, which a full disk allows
	beforeAuth                     // needs no password
	neverQueued                    // runs at once after MULTI
	notInMulti                     // is refused after MULTI
	slow                           // may take long, so no event loop runs it
)

// many stands for "no limit" in a command's most and lastKey.
const many = -1

// command describes one command. The rows of commandTable give these fields in order.
type command struct {
	name        string
	least, most int // the number of arguments, including the name
	lastKey     int // arguments 1 to lastKey name filters; 0 if none does
	traits      traits
	run         func(s *session, args [][]byte)
	summary     string // for COMMAND DOCS
}

// commandTable declares every command, the most used first, since find searches them in order.
func commandTable() []command {
	type c = session
	return []command{
		{"bf.exists", 3, 3, 1, reads | batched, (*c).bfExists, "Tells whether an item may be in a filter."},
		{"bf.add", 3, 3, 1, writes | batched, (*c).bfAdd, "Adds an item, making the filter if need be."},
		{"bf.mexists", 3, many, 1, reads | batched, (*c).bfMExists, "Tells which items may be in a filter."},
		{"bf.madd", 3, many, 1, writes | batched, (*c).bfMAdd, "Adds items, making the filter if need be."},
		{"bf.insert", 4, many, 1, writes | batched, (*c).bfInsert, "Adds items, with options for a new filter."},
		{"bf.reserve", 4, 7, 1, writes, (*c).bfReserve, "Makes an empty filter."},
		{"bf.info", 2, 3, 1, reads, (*c).bfInfo, "Describes a filter."},
		{"bf.card", 2, 2, 1, reads, (*c).bfCard, "Counts the items that were new when added."},
		{"bf.scandump", 3, 3, 1, reads | slow, (*c).bfScanDump, "Returns the next chunk of a filter's dump."},
		{"bf.loadchunk", 4, 4, 1, writes, (*c).bfLoadChunk, "Restores the next chunk of a dump."},

		{"multi", 1, 1, 0, neverQueued, (*c).multi, "Starts a transaction."},
		{"exec", 1, 1, 0, neverQueued, (*c).exec, "Runs the queued commands as one."},
		{"discard", 1, 1, 0, neverQueued, (*c).discard, "Drops the queued commands."},

		{"del", 2, many, many, writes | frees, (*c).del, "Deletes filters."},
		{"unlink", 2, many, many, writes | frees, (*c).del, "Deletes filters."},
		{"exists", 2, many, many, reads, (*c).exists, "Counts the names that have a filter."},
		{"touch", 2, many, many, reads, (*c).exists, "Counts the names that have a filter."},
		{"type", 2, 2, 1, reads, (*c).typeOf, "Returns a key's type."},
		{"rename", 3, 3, 2, writes, (*c).rename, "Renames a filter, replacing any other of that name."},
		{"renamenx", 3, 3, 2, writes, (*c).renameNX, "Renames a filter if the new name is free."},
		{"expire", 3, many, 1, writes, seconds.expire, "Deletes a filter after some seconds."},
		{"pexpire", 3, many, 1, writes, milliseconds.expire, "Deletes a filter after some milliseconds."},
		{"expireat", 3, many, 1, writes, unixSeconds.expire, "Deletes a filter at a Unix time."},
		{"pexpireat", 3, many, 1, writes, unixMilliseconds.expire, "Deletes a filter at a Unix time in milliseconds."},
		{"ttl", 2, 2, 1, reads, seconds.ttl, "Returns the seconds that a filter has left."},
		{"pttl", 2, 2, 1, reads, milliseconds.ttl, "Returns the milliseconds that a filter has left."},
		{"expiretime", 2, 2, 1, reads, unixSeconds.ttl, "Returns the Unix time at which a filter goes."},
		{"pexpiretime", 2, 2, 1, reads, unixMilliseconds.ttl, "Returns that time in milliseconds."},
		{"persist", 2, 2, 1, writes, (*c).persist, "Keeps a filter from expiring."},
		{"scan", 2, many, 0, reads | slow, (*c).scan, "Lists names, some at a time."},
		{"keys", 2, 2, 0, reads | slow, (*c).keys, "Lists the names that match a pattern."},
		{"dbsize", 1, 1, 0, reads, (*c).dbSize, "Counts the database's filters."},
		{"flushdb", 1, many, 0, writes | frees, (*c).flushDB, "Deletes the database's filters."},
		{"flushall", 1, many, 0, writes | frees, (*c).flushAll, "Deletes every filter."},

		{"ping", 1, 2, 0, 0, (*c).ping, "Answers PONG."},
		{"echo", 2, 2, 0, 0, (*c).echo, "Returns its argument."},
		{"hello", 1, many, 0, beforeAuth, (*c).hello, "Picks the protocol version."},
		{"auth", 2, 3, 0, beforeAuth, (*c).auth, "Gives the password."},
		{"select", 2, 2, 0, 0, (*c).selectDB, "Picks a database."},
		{"client", 2, many, 0, 0, (*c).client, "Names and lists connections."},
		{"quit", 1, many, 0, beforeAuth | neverQueued, (*c).quit, "Closes the connection."},

		{"info", 1, many, 0, reads | slow, (*c).info, "Describes the server."},
		{"command", 1, many, 0, 0, (*c).command, "Describes the commands."},
		{"config", 2, many, 0, slow, (*c).config, "Returns settings."},
		{"save", 1, 1, 0, notInMulti | slow, (*c).save, "Writes a snapshot."},
		{"bgsave", 1, many, 0, 0, (*c).bgSave, "Starts a snapshot."},
		{"lastsave", 1, 1, 0, reads, (*c).lastSave, "Returns the Unix time of the last snapshot."},
		{"memory", 2, many, 0, reads, (*c).memory, "Returns the bytes that a filter takes."},
		{"module", 2, many, 0, 0, (*c).module, "Lists the modules whose commands are served."},
		{"role", 1, 1, 0, 0, (*c).role, "Says that this is no replica."},
	}
}

// commandEntry is a command, with the statistics that INFO shows for it.
type commandEntry struct {
	command
	calls, rejected, failed, nanoseconds atomic.Int64
}

func newCommandEntries() []commandEntry {
	commands := commandTable()
	table := make([]commandEntry, len(commands))
	for i := range table {
		table[i].command = commands[i]
	}
	return table
}

// find returns the command of that name, in any letter case, or nil.
func (s *Server) find(name []byte) *commandEntry {
	for i := range s.table {
		if is(name, s.table[i].name) {
			return &s.table[i]
		}
	}
	return nil
}

func (c *command) accepts(args int) bool {
	return args >= c.least && (c.most == many || args <= c.most)
}

// keys returns the arguments that name filters, which Redis calls keys.
func (c *command) keys(args [][]byte) [][]byte {
	if c.lastKey == many {
		return args[1:]
	}
	return args[1 : 1+c.lastKey]
}

// reservation returns an upper bound on what the command writes to the journal.
func (c *command) reservation(args [][]byte) store.Reservation {
	switch {
	case c.traits&writes == 0:
		return store.Reservation{}
	case c.traits&batched != 0:
		return store.ReservationToAdd(args[1], len(args)-2)
	case c.traits&frees != 0:
		return store.ReservationToDelete(args[1:])
	}
	return store.ReservationToChange(args[1:])
}

// is compares an argument, in either case, with a keyword in lower case.
func is(arg []byte, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i, c := range arg {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		if c != keyword[i] {
			return false
		}
	}
	return true
}

func parseInt(arg []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(arg), 10, 64)
	return n, err == nil
}

// Errors in Redis's words, which clients match.
const (
	errSyntax     = "ERR syntax error"
	errNotInteger = "ERR value is not an integer or out of range"
)

// maxQuoted is how much of a client's text an error repeats.
const maxQuoted = 128

func clip(arg []byte) []byte { return arg[:min(len(arg), maxQuoted)] }

func wrongArity(name string) string {
	return "ERR wrong number of arguments for '" + name + "' command"
}

func unknownCommand(args [][]byte) string {
	var shown strings.Builder
	for _, arg := range args[1:] {
		if left := maxQuoted - shown.Len(); left > 0 {
			fmt.Fprintf(&shown, "'%s' ", arg[:min(len(arg), left)])
		}
	}
	return fmt.Sprintf("ERR unknown command '%s', with args beginning with: %s", clip(args[0]), &shown)
}

func (s *session) unknownSubcommand(args [][]byte) {
	s.out.Error(fmt.Sprintf("ERR unknown subcommand or wrong number of arguments for '%s'", clip(args[1])))
}

// fail replies with an error, behind the code that Redis has for its kind.
func (s *session) fail(err error) {
	code := "ERR "
	switch {
	case errors.Is(err, store.ErrMemory), errors.Is(err, errBuffers):
		code = "OOM "
	case errors.Is(err, store.ErrDisk):
		code = "MISCONF "
	}
	s.out.Error(code + err.Error())
}

func (s *session) okOrFail(err error) {
	if err != nil {
		s.fail(err)
	} else {
		s.out.Status("OK")
	}
}

func (s *session) intOrFail(n int64, err error) {
	if err != nil {
		s.fail(err)
	} else {
		s.out.Int(n)
	}
}
