package feed

import "strings"

const (
	mikroTikMenu = `^/ip(v6)?[ /]+f\w*[ /]+address-l[\w-]*[ /]*`
	// mikroTikGuard wraps a command against errors, or against an entry that is there already.
	mikroTikGuard = `^:?do *\{|\} *on-error *=? *\{.*\};?$|^:if \(\[:len \[[^\]]*find [^\]]*\]\] *= *0\) do=\{(.*)\};?$`

	maxContinuedLine = 4096
)

// mikroTik reads RouterOS's "/ip firewall address-list add", as scripts and exports write it.
type mikroTik struct {
	*parser
	inMenu bool   // a command without a path is for the address lists
	begun  string // the lines so far of a command that ends in a backslash
}

func openMikroTik(p *parser) func(string) error {
	m := &mikroTik{parser: p, inMenu: true}
	p.atEnd = func() error { return cutShort(m.begun != "") }
	return m.readLine
}

func (m *mikroTik) readLine(line string) (err error) {
	line, continues := strings.CutSuffix(m.begun+line, `\`)
	m.begun = ""
	if continues && len(line) < maxContinuedLine {
		m.begun = line
		return nil
	}
	if strings.ContainsAny(line, "{}") {
		line = pattern(mikroTikGuard).ReplaceAllString(line, "$1")
	}
	for _, command := range splitUnquoted(line, ';') {
		if err != nil {
			err = wholeLine(err, command)
			continue
		}
		err = m.readCommand(strings.TrimSpace(command))
	}
	return err
}

// cutMenu follows a change of menu, and reports whether the command is for the address lists.
func (m *mikroTik) cutMenu(command string) (rest string, isForLists bool) {
	if menu := pattern(mikroTikMenu).FindString(command); menu != "" {
		rest = command[len(menu):]
		m.inMenu = m.inMenu || rest == ""
		return rest, true
	}
	if strings.HasPrefix(command, "/") {
		m.inMenu = m.inMenu && matches(`^/(log|system)\b|=`, command) // a whole command changes no menu
		return command, false
	}
	return command, m.inMenu
}

func (m *mikroTik) readCommand(command string) error {
	command, isForLists := m.cutMenu(command)
	verb, arguments, _ := strings.Cut(command, " ")
	values := map[string]string{}
	for _, argument := range splitUnquoted(arguments, ' ') {
		key, value, _ := strings.Cut(argument, "=")
		if verb == "add" && values[key] != "" {
			return fatalf("it has two commands run together")
		}
		values[key] = strings.Trim(value, `"`)
	}
	if !isForLists {
		return m.readOtherMenu(command, values)
	}
	address := values["address"]
	isScripting := strings.HasPrefix(verb, ":") && !strings.Contains(command, "address=")
	switch {
	case verb == "remove" && address != "":
		return errRemoval
	case isYes(values["disabled"]):
		return m.other()
	case verb == "add" && address != "" && values["list"] != "":
		m.set = values["list"]
		return m.add(blocks, address)
	case verb == "" || verb == "remove" || isScripting || strings.Trim(command, "{}") == "":
		return nil
	}
	return errSyntax
}

func (m *mikroTik) readOtherMenu(command string, values map[string]string) error {
	if values["chain"]+values["src-address-list"]+values["dst-address-list"] != "" {
		m.hasFirewallRules = true
		return nil
	}
	if isYes(values["disabled"]) || values["address"] != "" || mentionsAddress(command) {
		return m.other()
	}
	return nil
}

// splitUnquoted splits text at each delimiter that is neither in quotes nor after a backslash.
func splitUnquoted(text string, delimiter byte) (parts []string) {
	start, inQuotes := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inQuotes = !inQuotes
		case c == delimiter && !inQuotes:
			parts = append(parts, text[start:i])
			start = i + 1
		}
	}
	return append(parts, text[start:])
}
