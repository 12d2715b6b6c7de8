package feed

import "strings"

// blockingZones are the types of local zone that refuse or redirect.
const blockingZones = "always_null always_nxdomain refuse static redirect deny " +
	"always_refuse always_deny always_nodata inform_deny inform_redirect"

// unbound reads local-zone and local-data. Data with a real address or an alias is an exception.
type unbound struct {
	*parser
	dataRanks map[string]int32 // 1 for a transparent zone's own name, whose data beats the zone
}

func openUnbound(p *parser) func(string) error {
	u := &unbound{parser: p, dataRanks: map[string]int32{}}
	return u.readLine
}

func (u *unbound) readLine(line string) error {
	line = strings.TrimSpace(strings.TrimPrefix(beforeHash(line), "server:"))
	option, value, isOption := strings.Cut(line, ":")
	words := strings.FieldsFunc(value, func(r rune) bool { return r <= ' ' || r == '"' || r == '\'' })
	hasSeveral := strings.Contains(value, " local-zone:") || strings.Contains(value, " local-data:")
	switch {
	case option == "":
		return nil
	case hasSeveral || isAny(option, "view local-zone-tag include"):
		return fatalf("views, tags, includes and a line of several options are not read")
	case !isOption || strings.Contains(option, " "):
		return errSyntax
	case option == "local-zone":
		return u.readZone(words)
	case option == "local-data":
		return u.readData(words)
	}
	return u.other()
}

// readZone takes a name and a type.
func (u *unbound) readZone(words []string) error {
	if len(words) != 2 {
		return errSyntax
	}
	zone, zoneType := wholeName(words[0]), words[1]
	switch {
	case isAny(zoneType, blockingZones):
		return u.add(blocks, zone)
	case isAny(zoneType, "transparent typetransparent inform noview"):
		u.dataRanks[zone] = 1
		return u.add(allows, zone)
	case zoneType == "always_transparent":
		return u.add(allows, zone)
	case isAny(zoneType, "nodefault block_a ipset"):
		return u.other()
	}
	return fatalf("not a type of local zone, and it may be an exception")
}

// readData takes a record, which begins with its name and ends with its type and target.
func (u *unbound) readData(words []string) error {
	n := len(words)
	if n < 3 {
		return errSyntax
	}
	owner, recordType, target := wholeName(words[0]), strings.ToUpper(words[n-2]), words[n-1]
	switch {
	case recordType == "CNAME" && !isAny(target, ". localhost localhost."):
		return u.add(allows, owner)
	case !isAny(recordType, "A AAAA") || isLocalhost(words[0]):
		return u.other()
	case !isAddr(target):
		return whyNoAddress(target)
	}
	return u.add(verdict{allows: !isSinkhole(target), rank: u.dataRanks[owner]}, owner)
}
