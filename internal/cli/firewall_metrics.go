package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bloomline/bloomline/firewall"
)

// metrics builds Prometheus's text format, in which the samples of a metric follow its description.
type metrics struct {
	strings.Builder
	name string // of the metric that was begun last
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func metricLabel(name, value string) string {
	return name + `="` + labelEscapes.Replace(strings.ToValidUTF8(value, "\uFFFD")) + `"`
}

func (m *metrics) begin(name, kind, help string) {
	m.name = "bloomline_firewall_" + name
	fmt.Fprintf(m, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n", m.name, help, kind)
}

func (m *metrics) sample(value uint64, labels ...string) {
	if len(labels) == 0 {
		fmt.Fprintf(m, "%s %d\n", m.name, value)
	} else {
		fmt.Fprintf(m, "%s{%s} %d\n", m.name, strings.Join(labels, ","), value)
	}
}

func printMetrics(w io.Writer, status firewall.Status) error {
	var m metrics
	m.begin("interfaces", "gauge", "Interfaces that have been loaded.")
	m.sample(uint64(len(status.Interfaces)))

	gauge := func(name, help string, value func(firewall.Interface) uint64) {
		m.begin(name, "gauge", help)
		for _, loaded := range status.Interfaces {
			m.sample(value(loaded), metricLabel("interface", loaded.Name))
		}
	}
	gauge("in_force", "1 if a list drops packets, and 0 for a dry run alone or an interface that is gone.",
		func(i firewall.Interface) uint64 {
			if i.DryRun || i.Detached {
				return 0
			}
			return 1
		})
	gauge("entries", "Entries in the list.", func(i firewall.Interface) uint64 { return i.Entries })
	gauge("loaded_timestamp_seconds", "When the list was loaded.",
		func(i firewall.Interface) uint64 { return uint64(i.Loaded.Unix()) })

	m.begin("packets_total", "counter", "Packets since the interface's first load.")
	for _, loaded := range status.Interfaces {
		m.packets(loaded.Name, "in", loaded.In)
		m.packets(loaded.Name, "out", loaded.Out)
	}

	m.begin("bans", "gauge", "Bans in force, by tag.")
	byTag := map[string]uint64{"": 0}
	for _, ban := range status.Bans {
		byTag[ban.Tag]++
	}
	for _, tag := range slices.Sorted(maps.Keys(byTag)) {
		m.sample(byTag[tag], metricLabel("tag", tag))
	}
	_, err := io.WriteString(w, m.String())
	return err
}

func (m *metrics) packets(name, direction string, counts firewall.Counts) {
	where := metricLabel("interface", name) + "," + metricLabel("direction", direction)
	m.sample(counts.Passed, where, metricLabel("verdict", "passed"))
	m.sample(counts.Dropped, where, metricLabel("verdict", "dropped"))
	m.sample(counts.WouldDrop, where, metricLabel("verdict", "would_drop"))
}
