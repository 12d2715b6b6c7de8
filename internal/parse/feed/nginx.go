package feed

import "strings"

// nginx reads the rules "deny X;" and "allow X;", where X is an address, a network, "all" or "unix:".
// A line may have several. As in nginx, the first rule that matches an address decides.
type nginx struct {
	*parser
	rank          int32 // falls with each rule, so that the earlier of two wins
	hadRuleForAll bool  // after a rule for "all", no later rule can match
}

func openNginx(p *parser) func(string) error { return (&nginx{parser: p}).readLine }

func (n *nginx) readLine(line string) (err error) {
	rest := beforeHash(line)
	if strings.ContainsAny(rest, "{}") || strings.HasPrefix(rest, "include") {
		return fatalf("only a file of deny and allow rules is read, with no blocks or includes")
	}
	for rest != "" && err == nil {
		statement, after, isEnded := strings.Cut(rest, ";")
		rest = strings.TrimSpace(after)
		words := strings.Fields(statement)
		switch {
		case !isEnded || len(words) != 2 || !isAny(words[0], "deny allow"):
			err = errSyntax
		case n.hadRuleForAll || words[1] == "unix:":
			err = n.other()
		case words[1] == "all":
			n.hadRuleForAll = true
			err = n.ruleForAll(words[0] == "deny")
		default:
			n.rank--
			err = n.addAddresses(verdict{allows: words[0] == "allow", rank: n.rank}, words[1])
		}
	}
	return wholeLine(err, rest)
}
