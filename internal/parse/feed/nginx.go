package feed

import "strings"

// openNginx reads "deny X;" and "allow X;", of which the first that matches decides.
func openNginx(p *parser) func(string) error {
	over := false // a rule for all leaves none for later ones
	rank := int32(0)
	return func(line string) (err error) {
		rest := beforeHash(line)
		if strings.ContainsAny(rest, "{}") || strings.HasPrefix(rest, "include") {
			return fatalf("only a file of deny and allow rules is read, with no blocks or includes")
		}
		for rest != "" && err == nil {
			statement, after, ended := strings.Cut(rest, ";")
			words := strings.Fields(statement)
			switch rest = strings.TrimSpace(after); {
			case !ended || len(words) != 2 || !isAny(words[0], "deny allow"):
				err = errSyntax
			case over || words[1] == "unix:":
				err = p.other()
			case words[1] == "all":
				over, err = true, p.ruleForAll(words[0] == "deny")
			default:
				rank--
				err = p.addAddresses(verdict{words[0] == "allow", rank}, words[1])
			}
		}
		return wholeLine(err, rest)
	}
}
