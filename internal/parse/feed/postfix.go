package feed

import "strings"

// openPostfix reads an access table: an entry and its action. Whether the first or
// the narrowest rule wins depends on the table's type, which the file does not
// give, so only an allowlist may have rules that permit.
func openPostfix(p *parser) func(string) error {
	return func(line string) error {
		words := strings.Fields(stripComment(line))
		target := wholeName(widen(words[0]))
		action, _, _ := strings.Cut(strings.ToLower(at(words, 1)), ":")
		// A number permits, unless it is a reply's code before its text.
		isReply := isDigits(action) && len(action) == 3 && len(words) > 2 && (action[0] == '4' || action[0] == '5')
		isPermitWord := isAny(action, "ok dunno relay") || strings.HasPrefix(action, "permit")
		permits := isPermitWord || isDigits(action) && !isReply
		switch {
		case words[0] == "if" || words[0][0] == '!' || p.isIndented:
			return fatalf("rules with a condition, a negation or an indented second line are not read")
		case permits && !p.Allow:
			return errException
		case permits:
			return p.add(allows, target)
		case isReply || isAny(action, "reject discard defer error"):
			return p.add(blocks, target)
		case matches(`^(defer_|reject_)|^(hold|filter|prepend|redirect|warn|info|bcc)$`, action):
			return p.spare(target) // it ends the search, and the mail gets in
		case action == "" || kindOf(target) < name:
			return errSyntax
		}
		return fatalf("%.40q is no action of Postfix, and as a restriction class it may block or permit", words[1])
	}
}
