package feed

import "strings"

// openMikroTik reads RouterOS's "/ip firewall address-list add", as scripts and exports write it.
func openMikroTik(p *parser) func(string) error {
	inMenu, begun := true, ""
	p.atEnd = func() error { return cutShort(begun != "") }
	command := func(line string) error {
		here := inMenu
		if menu := pattern(`^/ip(v6)?[ /]+f\w*[ /]+address-l[\w-]*[ /]*`).FindString(line); menu != "" {
			line, here = line[len(menu):], true
			inMenu = inMenu || line == ""
		} else if strings.HasPrefix(line, "/") {
			inMenu, here = inMenu && matches(`^/(log|system)\b|=`, line), false
		}
		verb, arguments, _ := strings.Cut(line, " ")
		values := map[string]string{}
		for _, argument := range splitUnquoted(arguments, ' ') {
			key, value, _ := strings.Cut(argument, "=")
			if verb == "add" && values[key] != "" {
				return fatalf("it has two commands run together")
			}
			values[key] = strings.Trim(value, `"`)
		}
		switch address := values["address"]; {
		case here && verb == "remove" && address != "":
			return errRemoval
		case here && verb == "add" && address != "" && values["list"] != "" && !isYes(values["disabled"]):
			p.set = values["list"]
			return p.add(blocks, address)
		case !here && values["chain"]+values["src-address-list"]+values["dst-address-list"] != "":
			p.hasFirewallRules = true
			return nil
		case isYes(values["disabled"]), !here && (address != "" || mentionsAddress(line)):
			return p.other()
		case !here || verb == "" || verb == "remove" || verb[0] == ':' && !strings.Contains(line, "address=") || strings.Trim(line, "{}") == "":
			return nil
		}
		return errSyntax
	}
	return func(line string) (err error) {
		line, continues := strings.CutSuffix(begun+line, `\`)
		if begun = ""; continues && len(line) < 4096 {
			begun = line
			return nil
		}
		if strings.ContainsAny(line, "{}") { // it is guarded against errors, or against an entry that is there already
			line = pattern(`^:?do *\{|\} *on-error *=? *\{.*\};?$|^:if \(\[:len \[[^\]]*find [^\]]*\]\] *= *0\) do=\{(.*)\};?$`).ReplaceAllString(line, "$1")
		}
		for _, text := range splitUnquoted(line, ';') {
			if err = wholeLine(err, text); err == nil {
				err = command(strings.TrimSpace(text))
			}
		}
		return err
	}
}

// splitUnquoted parts text at each separator that is not in quotes.
func splitUnquoted(text string, separator byte) (parts []string) {
	start, inQuotes := 0, false
	for i := 0; i < len(text); i++ {
		if inQuotes = inQuotes != (text[i] == '"'); text[i] == '\\' {
			i++
		} else if text[i] == separator && !inQuotes {
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}
