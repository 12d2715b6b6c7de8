package server

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/bloomline/bloomline/asm"
	"github.com/bloomline/bloomline/internal/server/store"
)

// field is a line of INFO, or a setting. The names are Redis's, which monitoring tools know.
type field struct{ name, value string }

func number[N int | int64 | uint64 | time.Duration](name string, n N) field {
	return field{name, fmt.Sprintf("%d", n)}
}

func flag(name string, set bool) field {
	if set {
		return field{name, "1"}
	}
	return field{name, "0"}
}

func status(name string, err error) field {
	if err != nil {
		return field{name, "err"}
	}
	return field{name, "ok"}
}

func newRunID() string {
	var id [20]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

func (s *Server) uptime() time.Duration { return time.Since(s.started) }

// commandStats is the one section that INFO gives only when asked.
const commandStats = "Commandstats"

type infoSection struct {
	title  string
	fields []field
}

func (s *Server) infoSections() []infoSection {
	stats := s.store.Stats()
	commands, calls := s.commandFields()
	s.mu.Lock()
	connected, accepted, refused := len(s.sessions), s.accepted, s.refused
	s.mu.Unlock()
	return []infoSection{
		{"Server", []field{
			{"server_name", "bloomline"},
			{"redis_version", redisVersion},
			{"redis_mode", "standalone"},
			{"kernel", asm.Kernel()},
			{"os", runtime.GOOS + " " + runtime.GOARCH},
			number("arch_bits", bits.UintSize),
			number("process_id", os.Getpid()),
			{"run_id", s.runID},
			number("tcp_port", s.Addr().Port),
			number("uptime_in_seconds", s.uptime()/time.Second),
			number("uptime_in_days", s.uptime()/(24*time.Hour)),
		}},
		{"Clients", []field{
			number("connected_clients", connected),
			number("maxclients", s.limits.Connections),
			{"blocked_clients", "0"},
		}},
		{"Memory", s.memoryFields(stats)},
		{"Persistence", persistenceFields(stats)},
		{"Stats", []field{
			number("total_connections_received", accepted),
			number("rejected_connections", refused),
			number("total_commands_processed", calls),
			number("total_net_input_bytes", s.received.Load()),
			number("total_net_output_bytes", s.sent.Load()),
			number("expired_keys", stats.Expired),
			{"evicted_keys", "0"},
			number("keyspace_hits", s.hits.Load()),
			number("keyspace_misses", s.misses.Load()),
		}},
		{"Replication", []field{{"role", "master"}, {"connected_slaves", "0"}}},
		{"CPU", cpuFields()},
		{"Modules", []field{{"module", fmt.Sprint("name=bf,ver=", moduleVersion)}}},
		{commandStats, commands},
		{"Cluster", []field{{"cluster_enabled", "0"}}},
		{"Keyspace", keyspaceFields(stats)},
	}
}

func (s *Server) memoryFields(stats store.Stats) []field {
	fields := []field{
		number("used_memory", stats.Memory),
		number("used_memory_dataset", stats.Memory),
		number("used_memory_peak", stats.Peak),
		number("maxmemory", s.store.Config().MaxMemory),
		{"maxmemory_policy", "noeviction"},
		number("mem_clients_normal", s.buffers.used.Load()),
	}
	if resident, known := s.residentMemory(); known {
		ratio := float64(resident) / float64(max(stats.Memory, 1<<20))
		fields = append(fields,
			number("used_memory_rss", resident),
			field{"mem_fragmentation_ratio", fmt.Sprintf("%.2f", ratio)})
	}
	return fields
}

// residentMemory returns the process's resident set in bytes, which is known only on Linux.
func (s *Server) residentMemory() (bytes int64, known bool) {
	s.spares.borrow()
	statm, _ := os.ReadFile("/proc/self/statm")
	s.spares.giveBack()
	var totalPages, residentPages int64
	_, err := fmt.Sscan(string(statm), &totalPages, &residentPages)
	return residentPages * int64(os.Getpagesize()), err == nil
}

// persistenceFields reports a snapshot both as Redis's RDB dump and as a rewrite of its AOF, since it does both jobs.
func persistenceFields(stats store.Stats) []field {
	took := stats.SaveTook / time.Second
	if stats.Saves == 0 {
		took = -1
	}
	return []field{
		{"loading", "0"},
		number("rdb_changes_since_last_save", stats.Changes),
		flag("rdb_bgsave_in_progress", stats.Saving),
		number("rdb_last_save_time", stats.SavedAt.Unix()),
		status("rdb_last_bgsave_status", stats.SaveErr),
		number("rdb_last_bgsave_time_sec", took),
		number("rdb_saves", stats.Saves),
		{"aof_enabled", "1"},
		number("aof_current_size", stats.Journal),
		flag("aof_rewrite_in_progress", stats.Saving),
		status("aof_last_write_status", stats.WriteErr),
		status("aof_last_bgrewrite_status", stats.SaveErr),
		number("aof_last_rewrite_time_sec", took),
		number("aof_rewrites", stats.Saves),
	}
}

func (s *Server) commandFields() (fields []field, total int64) {
	for i := range s.table {
		cmd := &s.table[i]
		calls, rejected := cmd.calls.Load(), cmd.rejected.Load()
		if calls+rejected == 0 {
			continue
		}
		total += calls
		microseconds := float64(cmd.nanoseconds.Load()) / 1000
		value := fmt.Sprintf("calls=%d,usec=%.0f,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			calls, microseconds, microseconds/float64(max(1, calls)), rejected, cmd.failed.Load())
		fields = append(fields, field{"cmdstat_" + cmd.name, value})
	}
	return fields, total
}

func keyspaceFields(stats store.Stats) (fields []field) {
	for db, count := range stats.Counts {
		if count.Filters > 0 {
			value := fmt.Sprintf("keys=%d,expires=%d,avg_ttl=0", count.Filters, count.Expiring)
			fields = append(fields, field{fmt.Sprint("db", db), value})
		}
	}
	return fields
}

func (s *session) info(args [][]byte) {
	asked := func(keyword string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool { return is(arg, keyword) })
	}
	all := asked("all") || asked("everything")
	usual := len(args) == 1 || asked("default")
	var texts []string
	for _, section := range s.infoSections() {
		if all || usual && section.title != commandStats || asked(strings.ToLower(section.title)) {
			text := fmt.Appendf(nil, "# %s\r\n", section.title)
			for _, f := range section.fields {
				text = fmt.Appendf(text, "%s:%s\r\n", f.name, f.value)
			}
			texts = append(texts, string(text))
		}
	}
	s.out.Bulk(strings.Join(texts, "\r\n"))
}
