package feed

// role is what a column's title, or a key of JSON, says of its values.
type role uint8

const (
	describes    role = iota
	flagsAllowed      // "whitelisted" holds true or false, and "whitelist" may hold exceptions
	flagsBlocked
	flagsDeleted
	decides
	namesTypes
	sizes        // it may hold prefix lengths
	holdsDomains // its names compete even with addresses
	holdsMail    // its names count even beside URLs and digests
	holdsNothing // whatever its cells look like
)

// roleTitles has a pattern for each role. The first that matches counts.
var roleTitles = [...]string{
	flagsAllowed: `(?i)^(is.?|ip.?)?(allow(ed)?|permit(ted)?|accept|benign|(allow|white).?list(ed)?)[_ -]?` +
		`((ip|v)?v?[46]?s?|address(es)?|domains?|hosts?|nets?|cidrs?)$`,
	flagsBlocked: `(?i)^(to_ids|(is.?)?(blocked|blacklisted|banned))$`,
	flagsDeleted: `(?i)^(is.?)?deleted$`,
	decides:      `(?i)(^|[ _.-])(action|verdict|decision|disposition)$|^policy$|(?-i:Action|Verdict)$`,
	namesTypes:   `(?i)^((indicator|ioc|entity|observable|attribute).?)?type$`,
	sizes:        `(?i)^((sub)?net.?)?(prefix|mask|cidr|bits|subnet)(.?(len|length|bits))?$`,
	holdsDomains: `(?i)domain|host.?name|fqdn|(^|[ _.-])hosts?$|^(ioc|indicator|value|(ioc|indicator).?value)s?$`,
	holdsMail:    `(?i)mail`,
	holdsNothing: `(?i)version$|^(comment|note|description|tag)s?$|(file|process|package).?(name)?s?$|` +
		`malware(.?name)?$|family$|signature$`,
}

// isVerdict reports whether a column says if its rows are blocked.
func (r role) isVerdict() bool { return flagsAllowed <= r && r <= decides }

func roleOf(title string) role {
	for r, titles := range roleTitles {
		if titles != "" && matches(titles, title) {
			return role(r)
		}
	}
	return describes
}

func isAllowTitle(title string) bool { return matches(roleTitles[flagsAllowed], title) }

// areRangeTitles reports whether two columns are named as the ends of a range.
func areRangeTitles(first, last string) bool {
	return matches(`(?i)start|first|begin|(^|[^a-z]|ip)low|ip.?from|from.?ip`, first) &&
		matches(`(?i)(^|[^a-z]|ip|range|addr|net)end|last|stop|high|ip.?to|to.?ip`, last)
}

// mayBeBlockSize reports whether a column after one of networks could give their sizes.
// Some publishers count addresses there, some bits, and some hits.
func mayBeBlockSize(networks, next string) bool {
	return matches(`(?i)net(work)?($|[^a-z])|start|first|begin`, networks) &&
		matches(`(?i)^(len|length|size|count)$`, next)
}
