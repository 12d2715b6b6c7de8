package server

import (
	"bytes"
	"fmt"

	"github.com/bloomline/bloomline/internal/server/store"
)

// argumentOverhead is what a queued argument costs beside its bytes.
const argumentOverhead = 40

// transaction is the commands that a session has queued since MULTI.
type transaction struct {
	commands    []queued
	size        int    // bytes of memory
	traits      traits // of all commands together
	reservation store.Reservation
	aborted     bool
}

type queued struct {
	*commandEntry
	args [][]byte
}

func (s *session) multi([][]byte) {
	if s.queue != nil {
		s.out.Error("ERR MULTI calls can not be nested")
		return
	}
	s.queue = new(transaction)
	s.out.Status("OK")
}

// enqueue adds a command to the transaction, or returns the error reply that aborts it.
func (s *session) enqueue(cmd *commandEntry, args [][]byte) (refusal string) {
	q := s.queue
	if !q.aborted {
		for _, arg := range args {
			q.size += len(arg) + argumentOverhead
		}
	}
	switch {
	case cmd.traits&notInMulti != 0:
		return "ERR Command not allowed inside a transaction"
	case len(q.commands) == s.limits.Queued || q.size > s.limits.QueuedBytes:
		return fmt.Sprintf("ERR a transaction holds at most %d commands and %d bytes",
			s.limits.Queued, s.limits.QueuedBytes)
	case q.aborted:
		// The command is acknowledged, as in Redis, but EXEC will not need it.
	case !s.affordable():
		return "OOM " + errBuffers.Error()
	default:
		q.commands = append(q.commands, queued{cmd, cloneArgs(args)})
		q.traits |= cmd.traits
		q.reservation = q.reservation.Plus(cmd.reservation(args))
	}
	s.out.Status("QUEUED")
	return ""
}

// cloneArgs copies arguments out of the input buffer, with one allocation for all their bytes.
func cloneArgs(args [][]byte) [][]byte {
	all := bytes.Join(args, nil)
	clones := make([][]byte, len(args))
	for i, arg := range args {
		clones[i] = all[:len(arg)]
		all = all[len(arg):]
	}
	return clones
}

func (s *session) discard([][]byte) {
	if s.queue == nil {
		s.out.Error("ERR DISCARD without MULTI")
		return
	}
	s.queue = nil
	s.out.Status("OK")
}

func (s *session) exec([][]byte) {
	q := s.queue
	defer func() { s.queue = nil }() // Its memory counts toward the budget until it has run.
	switch {
	case q == nil:
		s.out.Error("ERR EXEC without MULTI")
		return
	case q.aborted:
		s.out.Error("EXECABORT Transaction discarded because of previous errors.")
		return
	}
	s.lock(q.traits)
	defer s.unlock(q.traits)
	if q.traits&writes == 0 {
		s.runQueued(q.commands)
		return
	}
	start := s.out.Len()
	if err := s.store.Atomically(q.reservation, func() { s.runQueued(q.commands) }); err != nil {
		s.out.Truncate(start)
		s.fail(err)
	}
}

func (s *session) runQueued(commands []queued) {
	s.locked = true
	s.out.Array(len(commands))
	for _, c := range commands {
		// Once the replies are over their limit, skip each command whose reply could be much longer than itself.
		if c.traits&(writes|batched) == 0 && s.out.Len() > s.limits.Unread {
			s.batch.run()
			s.fail(errUnread)
		} else {
			s.execute(c.commandEntry, c.args)
		}
	}
	s.batch.run()
	s.locked = false
}
