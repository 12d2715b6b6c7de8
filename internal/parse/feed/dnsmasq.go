package feed

import "strings"

// openDnsmasq reads "address=/NAME/.../" with no address, # or a null one, and
// "local" or "server" with no server. A name with a server of its own is an exception.
func openDnsmasq(p *parser) func(string) error {
	return func(line string) error {
		option, value, _ := strings.Cut(stripComment(line), "=")
		option = strings.TrimSpace(option)
		parts := strings.Split(strings.TrimSpace(value), "/")
		isServer := option == "server" || option == "local"
		switch {
		case option == "host-record":
			words := strings.Split(parts[0], ",")
			return p.add(verdict{allows: !isSinkhole(at(words, 1))}, wholeName(words[0]))
		case !isServer && option != "address" || isServer && parts[0] != "":
			if !matches(`^[a-z]+(-[a-z\d]+)+$|^(server|interface|port|domain|ipset|nftset|cname)$`, option) {
				return errSyntax
			}
			return p.other()
		case len(parts) < 3 || parts[0] != "":
			return fatalf("the names must stand between slashes, and this may be an exception")
		}
		names, target := parts[1:len(parts)-1], parts[len(parts)-1]
		for i := range names {
			names[i] = wholeName(names[i])
		}
		isNull := target == "" || target == "0.0.0.0" || !isServer && (target == "#" || isSinkhole(target))
		return p.add(verdict{allows: !isNull}, names...)
	}
}
