package feed

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/bloomline/bloomline/internal/parse/table"
)

// formatCases give what a feed lists, with ! before a name that it excepts, and
// what it allows when it is read as an allowlist. An empty result is a refusal.
var formatCases = []struct{ format, feed, lists, allows string }{
	{"hosts", "0.0.0.0 a.example#note\nb.example\n0 c.example\n", "a.example b.example c.example",
		"a.example b.example c.example"},

	{"adblock", "[Adblock Plus 2.0]\n&ad=\nbanner.gif\n||a.example^|\n||b.example^$all\n||c.example/ads\n" +
		"||d.example^$script\n||*.e.example^\n##.ad\n||<A>^\n", "a.example b.example <A>", "a.example b.example <A>"},
	{"adblock", "! Title: DNS\na.example\n<A>\n0.0.0.0 b.example\n/ads\\d/\n||c.example^\n||c.example^$badfilter\n",
		"a.example <A> b.example", "a.example <A> b.example"},
	{"adblock", "||a.example^\n||x.y.a.example^\n@@||y.a.example^\n@@||b.example^\n@@||z.a.example^$image\n",
		"a.example !y.a.example", "y.a.example b.example"},
	{"adblock", "||a.example^$important\n@@||x.a.example^\n@@|y.a.example^$important\n||b.example^\n@@||b.example^\n",
		"a.example !y.a.example", "x.a.example y.a.example b.example"},
	{"adblock", "@@||a.example^\n", "", "a.example"},

	{"adblock", "||a.example^\n@@||b.example^$script\n", "a.example", ""},

	{"dnsmasq", "no-resolv\naddress=/a.example/b.example/\nlocal=/c.example/\nserver=/.d.example/\n" +
		"address=/zip/::\nserver=192.0.2.1\n", "a.example b.example c.example d.example zip",
		"a.example b.example c.example d.example zip"},
	{"dnsmasq", "address=/a.example/#\nserver=/x.a.example/#\nserver=/y.a.example/192.0.2.1#53\n" +
		"address=/z.a.example/192.0.2.5\naddress=/q.x.a.example/\n",
		"a.example q.x.a.example !x.a.example !y.a.example !z.a.example", "x.a.example y.a.example z.a.example"},
	{"dnsmasq", "address=/#/0.0.0.0\n", "", ""},

	{"unbound", "server:\n  verbosity: 1\n  local-zone: a.example static\n  local-zone: \"b.example\" redirect\n" +
		"  local-data: \"b.example A 0.0.0.0\"\n  local-data: 'c.example. 60 IN AAAA ::1' # x\n",
		"a.example b.example b.example c.example", "a.example b.example b.example c.example"},
	{"unbound", "local-zone: \"a.example.\" refuse\nlocal-zone: \"x.a.example.\" transparent\n" +
		"local-zone: \"b.example\" redirect\nlocal-data: \"b.example A 192.0.2.5\"\n", "a.example !x.a.example",
		"x.a.example b.example"},

	{"rpz", "$TTL 2h;\n$ORIGIN rpz.example.\n@ IN SOA ns.example. me.example. (\n 1 ; serial\n 2 3 4 5 )\n" +
		" IN NS ns.example.\na.example 60 IN CNAME *.\nb.example.rpz.example. CNAME rpz-drop.\n" +
		"c.example A 0.0.0.0\n AAAA ::\n" +
		"24.0.100.51.198.rpz-ip CNAME .\n48.zz.db8.2001.rpz-ip CNAME .\n32.1.2.0.192.rpz-client-ip CNAME .\n" +
		"ns.example.rpz-nsdname CNAME .\n$ORIGIN test.rpz.example.\nd CNAME .\n",
		"a.example b.example c.example c.example 198.51.100.0/24 2001:db8::/48 d.test",
		"a.example b.example c.example c.example 198.51.100.0/24 2001:db8::/48 d.test"},
	{"rpz", "*.a.example CNAME .\nx.a.example CNAME rpz-passthru.\ny.a.example CNAME y.a.example.\n",
		"a.example !x.a.example !y.a.example", "x.a.example y.a.example"},
	{"rpz", "$TTL 60\nsearch.example CNAME safe.search.example.\n", "", ""},

	{"delegated", "2.3|xx|20260303|3|19700101|20260303|+0000\nxx|*|ipv4|*|2|summary\n" +
		"xx|ZZ|asn|64496|1|20260303|assigned\nxx||ipv4|192.0.2.0|256||available|\n" +
		"xx|ZZ|ipv4|198.51.100.0|768|20260303|assigned|id\nxx|ZZ|ipv6|2001:db8::|32|20260303|allocated\n",
		"198.51.100.0-198.51.102.255 2001:db8::/32", "198.51.100.0-198.51.102.255 2001:db8::/32"},
	{"delegated", "xx|ZZ|ipv4|255.255.255.0|257|20260303|assigned\n", "", ""},
	{"tor", "ExitNode AB\nExitAddress <A> 2026-03-03 11:10:00\nExitAddress <B> 2026-03-03 11:10:00\n", "<A> <B>",
		"<A> <B>"},

	{"nginx", "allow 198.51.100.0/25; deny 198.51.100.0/24;\ndeny <A>;\nallow 198.51.100.200;\nallow all;\ndeny <B>;\n",
		"198.51.100.128/25", "198.51.100.0/25 198.51.100.200"},
	{"nginx", "allow <A>;\ndeny all;\n", "", "<A>"},
	{"nginx", "location /admin {\ndeny <A>;\n}\n", "", ""},

	{"apache", "<RequireAll>\nRequire all granted\nRequire not ip 10.1 <A>\nRequire not host .a.example\n" +
		"</RequireAll>\n<RequireNone>\nRequire ip <B>\n</RequireNone>\n", "10.1.0.0/16 <A> a.example <B>",
		"10.1.0.0/16 <A> a.example <B>"},
	{"apache", "Order Deny,Allow\nDeny from 198.51.100. <B>\nAllow from 198.51.100.0/25 203.0.113\n",
		"198.51.100.128/25", "198.51.100.0/25 203.0.113.0/24"},
	{"apache", "Order Allow, Deny\nAllow from 198.51.100\nDeny from <A>\nDeny from env=bot\n", "<A>",
		"198.51.100.0/24"},
	{"apache", "Order deny,allow\nDeny from all\nAllow from <A>\n", "", "<A>"},

	{"mikrotik", "/log info \"loading\"\n/ip firewall address-list remove [/ip firewall address-list find " +
		"list=bad]\n/ip firewall address-list\n:do { add address=<A> list=bad} on-error={}\n" +
		"add address=192.0.2.1 disabled=yes list=bad\n" +
		"add comment=\"was address=192.0.2.2\" list=\\\n    bad address=<B>\n/ip address\n" +
		"add address=192.0.2.3/24 interface=lan\n/ipv6 firewall address-list\n" +
		"add address=2001:db8::/32 list=bad-IPv6\n",
		"<A> <B> 2001:db8::/32", "<A> <B> 2001:db8::/32"},
	{"mikrotik", "/ip firewall address-list\nadd address=<A> list=bad\nadd address=<B> list=friends\n", "", ""},

	{"nftables", "table inet t {\n\tset bad4 {\n\t\ttype ipv4_addr\n\t\tflags interval, timeout\n" +
		"\t\telements = { <A> timeout 1h comment \"a, }\", 192.0.2.0/24,\n\t\t\t<B> }\n\t}\n" +
		"\tset bad6 { type ipv6_addr; }\n}\n" +
		"flush set inet t bad6\nadd element inet t bad6 { 2001:db8::1 - 2001:db8::9 }\n",
		"<A> 192.0.2.0/24 <B> 2001:db8::1-2001:db8::9", "<A> 192.0.2.0/24 <B> 2001:db8::1-2001:db8::9"},
	{"nftables", "table inet t {\nset s { elements = { <A> } }\nchain c { ip saddr @s accept }\n}\n", "", ""},
	{"nftables", "define bad = {\n<A> . 443\n}\n", "", ""},
	{"nftables", "define bad = {\n<A>,\n", "", ""},

	{"ipset", "create a hash:net\ncreate a-new hash:net\nadd a-new <A>\nadd a <B>\nswap a-new a\ndestroy a-new\n", "",
		""},
	{"ipset", "create bad4-new hash:net\nadd bad4-new <A>\nadd bad6-new 2001:db8::1\nswap bad4-new bad4\n" +
		"swap bad6-new bad6\n", "<A> 2001:db8::1", "<A> 2001:db8::1"},
	{"ipset", "add bad 198.51.100.0/24\nadd bad 198.51.100.0/25 nomatch\nadd bad <A>\n", "<A> 198.51.100.128/25",
		"198.51.100.0/25"},
	{"ipset", "add bad <A>,tcp:80\n", "", ""},

	{"peerguardian", "a, b: c:<A>-<B>\n<B> and friends:<A>-<A>\n", "<A>-<B> <A>", "<A>-<B> <A>"},
	{"emule", "198.051.100.000 - 198.051.100.255 , 000 , a\n198.051.100.000 , 198.051.100.127 , 200 , b\n",
		"198.51.100.128/25", "198.51.100.0/25"},
	{"postfix", "a.example REJECT no\n<A> 554 go away\nb.example HOLD\n", "<A> a.example", "a.example <A>"},
	{"postfix", "a.example REJECT\njoe@a.example OK\n", "", "joe@a.example"},

	{"zeek", "#fields\tmeta.source\tindicator\tindicator_type\tmeta.whitelist\n" +
		"x\t198.51.100.0/24\tIntel::SUBNET\t-\nx\t198.51.100.0/25\tIntel::SUBNET\tT\n" +
		"x\tloader.example\tIntel::FILE_NAME\t-\n", "198.51.100.128/25", "198.51.100.0/25"},
	{"misp", `{"response":[{"Event":{"Orgc":{"name":"org.example"},` +
		`"Attribute":[{"type":"ip-dst|port","value":"<A>|443","to_ids":true},` +
		`{"type":"ip-src","value":"192.0.2.1","to_ids":false},` +
		`{"type":"url","value":"http://x.example/","to_ids":true}],"Object":[{"Attribute":[{"type":"domain|ip",` +
		`"value":"a.example|<B>","to_ids":"1"},` +
		`{"type":"domain","value":"b.example","to_ids":true,"deleted":true}]}]}}]}`,
		"<A> a.example <B>", "<A> a.example <B>"},
	{"stix", `{"type":"bundle","objects":[{"type":"ipv4-addr","value":"192.0.2.1"},` +
		`{"type":"indicator","pattern":"[ipv4-addr:value = '<A>' OR url:value = 'http://x.example/ AND'] OR ` +
		`[domain-name:value IN ('a.example', 'b.example')]"},` +
		`{"type":"indicator","pattern":"[network-traffic:dst_ref.type = 'ipv4-addr' AND ` +
		`network-traffic:dst_ref.value = '<B>' AND network-traffic:dst_port = 443]"},` +
		`{"type":"indicator","pattern":"[domain-name:value = 'c.example' AND domain-name:resolves_to_refs[*].value ` +
		`= '192.0.2.2']"},{"type":"indicator","pattern":"[ipv4-addr:value != '192.0.2.3']"},` +
		`{"type":"indicator","revoked":true,"pattern":"[ipv4-addr:value = '192.0.2.4']"},` +
		`{"type":"indicator","indicator_types":["benign"],"pattern":"[domain-name:value = 'x.a.example']"}]}`,
		"<A> <B> a.example b.example !x.a.example", "x.a.example"},

	{"adblock", "||a.example^\n@@||x.a.example^$doc\n@@||y.a.example^$document,image\n@@||z.a.example/\n" +
		"@@||q.a.example^$document,domain=c.example\n", "a.example !x.a.example !y.a.example !z.a.example",
		"x.a.example y.a.example z.a.example"},
	{"adblock", "||a.example^\n!#if env_mobile\n||b.example^\n!#endif\n||c.example^\n||d.example^\n" +
		"||D.example^$badfilter\n", "a.example c.example", "a.example c.example"},
	{"hosts", "0.0.0.0 a.example\n0.0.0.0 b.example\n127.0.0.1\n", "", ""},
	{"unbound", "local-zone: a.example redirect\nlocal-data: \"a.example CNAME safe.example\"\n" +
		"local-data: \"localhosting.example A 0.0.0.0\"\n", "localhosting.example", "a.example"},
	{"rpz", "rpz.example. 1h30m IN SOA ns1 me 1 2 3 4 5\nns1.rpz.example. A 127.0.0.1\n" +
		"a.example.rpz.example. CNAME .\n", "a.example", "a.example"},
	{"apache", "<Files 403.shtml>\norder allow,deny\nallow from all\n</Files>\ndeny from <A>\n", "<A>", "<A>"},
	{"apache", "Deny from 198.51.100\nAllow from <A>\nOrder Allow,Deny\n", "198.51.100.0/24", "<A>"},
	{"apache", "Require ip 198.51.100\n<RequireAll>\nRequire all granted\nRequire not ip <A> 192.0.2.1\n" +
		"</RequireAll>\n", "192.0.2.1", "198.51.100.0/24"},
	{"mikrotik", "/ip firewall address-list\n:do {add list=bad address=<A>} on-error {}\n" +
		"add list=bad address=<B> comment=\"a; b\"; add list=bad address=192.0.2.1\n" +
		":if ([:len [find where list=bad and address=192.0.2.2]] = 0) do={ add list=bad address=192.0.2.2 }\n",
		"<A> <B> 192.0.2.1 192.0.2.2", "<A> <B> 192.0.2.1 192.0.2.2"},
	{"mikrotik", "/ip firewall address-list add list=office address=<A>\n/ip firewall filter\n" +
		"add action=accept src-address-list=office\n", "", ""},
	{"nftables", "nft add element inet t bad { <A> }\n", "<A>", "<A>"},
	{"ipset", "add whitelist <A>\n", "", "<A>"},
	{"peerguardian", "a:<A>-<A>\n!b:<B>-<B>\n! c\n", "<A> <B>", "<A> <B>"},
	{"postfix", "<A> REJECT\n<B> 1772536200\n", "", "<B>"},
	{"list", "<B> (allow)\n192.0.2.2 0;\n!192.0.2.4 :why\n", "", "<B> 192.0.2.2 192.0.2.4"},
	{"postfix", "<A> RELAY\n", "", "<A>"},
	{"list", "<A>,x,OK\n", "<A>", "<A>"},
	{"list", "<A> ; allow\n<B>\n", "", "<A> <B>"},
	{"list", "a.example\n!x.a.example\n", "", ""},
	{"list", "!Title\n! see b.example\n!v1.2\na.example\n", "a.example", "a.example"},
	{"adblock", "||a.example^\n!x.a.example\n", "a.example", "a.example"},
	{"table", "domain,severity\na.example,suspend\nb.example,noop\n", "", ""},
	{"table", "type,value,to_ids\nip-dst,<A>,1\nip-dst,<B>,0\nip-dst,192.0.2.1,False\n", "<A>", "<A>"},
	{"list", "<A> tried to accept mail\n<B> relay not permitted\n", "<A> <B>", "<A> <B>"},
	{"list", "<A> is allowed for now\n<B> asked us to whitelist it\n", "<A> <B>", "<A> <B>"},
	{"ipset", "Name: bad4\nType: hash:ip\nRevision: 6\nHeader: family inet netmask 24\nSize in memory: 504\n" +
		"References: 0\nNumber of entries: 1\nMembers:\n198.51.100.0 timeout 5\n\n" +
		"Name: bad6\nType: hash:net\nHeader: family inet6\nMembers:\n2001:db8::/32 comment \"nomatch\"\n" +
		"2001:db8::/33 nomatch\n", "198.51.100.0/24 2001:db8:8000::/33", "2001:db8::/33"},
	{"ipset", "Name: bad\nType: hash:ip\nMembers:\n<A>\n\nName: ours\nType: hash:ip\nMembers:\n<B>\n", "", ""},
	{"stix", `[{"type":"indicator","id":"indicator--1","pattern":"[ipv4-addr:value = '<A>']"},` +
		`{"type":"indicator","id":"indicator--2","pattern":"[ipv4-addr:value = '<B>']"},` +
		`{"type":"indicator","id":"indicator--3","pattern":"[domain-name:value = 'a.example']"},` +
		`{"type":"indicator","id":"indicator--1","revoked":true}]`, "<B> a.example", "<B> a.example"},
	{"apache", "deny from 198.51.100\n<Files 403.shtml>\norder allow,deny\nallow from all\n</Files>\n" +
		"deny from 198.51.100.0/26\nallow from 198.51.100.0/25\n", "198.51.100.128/25", "198.51.100.0/25"},
	{"table", "ip,status\n<A>,OK\n<B>,bad\n", "<A> <B>", "<A> <B>"},
	{"list", "Whitelist:\n<A>\n", "", "<A>"},
	{"table", "ip,ruleAction\n<A>,Pass\n<B>,Deny\n", "<B>", "<A>"},
	{"table", "ip,allowed\n<A>,true\n<B>,false\n", "<B>", "<A>"},
	{"table", "ip,category\n<A>,whitelist\n<B>,spam\n", "", ""},
	{"table", "# made by us, today\n1,<A>\n2,<B>\n", "<A> <B>", "<A> <B>"},
	{"table", "# id,ip,note\n1,<A>,deny\n2,<B>,permit\n", "", ""},
	{"table", "id,allowed_ips\n1,<A>\n", "", "<A>"},
	{"json", `[{"ip":"<A>","isWhitelisted":true},{"ip":"<B>","isWhitelisted":false},` +
		`{"ip":"192.0.2.1","verdict":"allowed"}]`, "<B>", "<A> 192.0.2.1"},
	{"json", `[{"target":{"of":{"ip":"<B>"}},"policy":"block"},{"target":{"of":{"ip":"<A>"}},"policy":"whitelist"}]`,
		"<B>", "<A>"},
	{"json", `{"default_action":"allow","about":{"by":"us"},"rules":[{"ip":"<A>","action":"deny"}]}`, "<A>", "<A>"},
	{"json", `[{"ips":["<A>"],"category":"Optimize"},{"ips":["<B>"],"category":"Allow"}]`, "", ""},
	{"json", `{"allowed_ips":["<A>"]}`, "", "<A>"},
	{"json", `{"elem":[{"prefix":{"addr":"198.51.100.0","len":24}}]}`, "198.51.100.0/24", "198.51.100.0/24"},
	{"json", `{"elem":[{"range":["<A>","<B>"]}]}`, "", ""},

	{"adblock", "||a.example\n||ads\n||b.example^\n@@://x.b.example^\n", "a.example b.example !x.b.example",
		"x.b.example"},
	{"hosts", "0.0.0.0 a.example\n0.0.0.0 <A>\n", "a.example", "a.example"},
	{"dnsmasq", "address=/a.example/\nhost-record=x.a.example,192.0.2.5\nhost-record=b.example,0.0.0.0\n",
		"a.example b.example !x.a.example", "x.a.example"},
	{"unbound", "server: local-zone: a.example refuse local-zone: b.example refuse\nlocal-zone: c.example refuse\n", "",
		""},
	{"unbound", "local-zone: a.example refuse\nlocal-zone: x.a.example nodefault\n", "a.example", "a.example"},
	{"apache", "Order Allow,Deny\nDeny from 198.51.100\nAllow from 198.51.100.0/25\nOrder Deny,Allow\n",
		"198.51.100.128/25", "198.51.100.0/25"},
	{"apache", "deny from <A>\n<Files .htaccess>\ndeny from all\ndeny from <B>\n</Files>\n", "<A>", "<A>"},
	{"mikrotik", "/ip f address-l add list=bad address=<A>\n", "<A>", "<A>"},
	{"mikrotik", "add list=bad address=<A> add list=bad address=<B>\n", "", ""},
	{"nftables", "define some =\n{ <A> }\ndefine one = <B>\ntable inet t {\n" +
		"set bad { elements = { $some, $one, 192.0.2.1 } }\n}\n", "<A> <B> 192.0.2.1", "<A> <B> 192.0.2.1"},
	{"nftables", "table inet t {\nset bad { elements = { $elsewhere, <A> } }\n}\n", "", ""},
	{"nftables", "add element inet t bad { <A> }\nflush set inet t bad\n", "", ""},
	{"ipset", "add bad <A>\nflush bad\nadd bad <B>\n", "", ""},
	{"postfix", "zip REJECT\n203.0.113 REJECT\na.example REJECT\nx.a.example WARN\n",
		"zip 203.0.113.0/24 a.example !x.a.example", "zip 203.0.113.0/24 a.example"},
	{"postfix", "a.example REJECT write to\n  help@b.example\n", "", ""},
	{"postfix", "a.example REJECT\nb.example 550\n", "", "b.example"},
	{"emule", "<A> - <A> , 000 , a,\n<B> , <B> , 200 , b,\n", "<A>", "<B>"},
	{"zeek", "#fields\tmeta.remove\tindicator_type\tindicator\nF\tIntel::ADDR\t<A>\nT\tIntel::ADDR\t<B>\n", "<A>",
		"<A>"},
	{"misp", `{"Event":{"Attribute":[{"type":"ip-dst","value":"<A>","to_ids":true,` +
		`"RelatedAttribute":[{"Attribute":{"type":"ip-dst","value":"192.0.2.1"}}]}],` +
		`"Object":[{"Attribute":[{"type":"ip-dst","value":"<B>","to_ids":true}],"deleted":true}]}}`, "<A>", "<A>"},
	{"stix", `[{"type":"indicator","id":"indicator--1","modified":"2026-03-04T00:00:00Z",` +
		`"pattern":"[ipv4-addr:value == '<A>' /* OR ipv4-addr:value = '192.0.2.1' */]"},` +
		`{"type":"indicator","id":"indicator--1","modified":"2026-03-03T00:00:00Z",` +
		`"pattern":"[ipv4-addr:value = '<B>']"}]`, "<A>", "<A>"},
	{"table", "ip,action\n<A>,Blocked\n<B>,monitor\n", "", ""},
	{"table", "ipv4,ipv6\n<A>,2001:db8::1\n", "<A> 2001:db8::1", "<A> 2001:db8::1"},
	{"json", `[{"ip":"<A>","action":"deny"},{"ip":"<B>","action":{"type":"skip"}}]`, "", ""},
	{"table", "ip,action\n<A>,skip\n<B>,challenge\n", "", ""},
	{"json", `[{"action":"allow","targets":[{"ip":"<A>"}]},{"action":"deny","targets":[{"ip":"<B>"}]}]`, "<B>", "<A>"},
	{"json", `{"status":"ok","policy":"public","email":"noc@a.example","ips":["<A>"]}`, "<A>", "<A>"},
	{"json", `{"asn":64496,"domain":"owner.example"}`, "", ""},
	{"table", "# ip,whitelisted\n<A>,false\n<B>,true\n", "<A>", "<B>"},
	{"table", "ip,blocked\n<A>,true\n<B>,false\n", "<A>", "<A>"},
	{"json", `[{"match":{"ip":"<A>"}},{"match":{"ip":"<B>"},"deleted":true}]`, "<A>", "<A>"},
	{"apache", "Require all granted\n<RequireAll>\nRequire all granted\nRequire not ip <A>\n</RequireAll>\n", "",
		"<A>"},
	{"nftables", "define bad = { 198.51.100.010 }\n", "", ""},
	{"list", "a.example 2.5\n", "a.example", "a.example"},

	{"list", "198.51.100.0/24\n<A> allow\n", "", ""},
	{"list", "<A> allow\n", "", "<A>"},
	{"table", "ip,action\n198.51.100.0/24,deny\n198.51.100.0/25,Allow\n", "198.51.100.128/25", "198.51.100.0/25"},
	{"table", "1,<A>,deny\n2,<B>,permit\n", "", ""},
	{"list", "a.example, https://x.example/1\nb.example, https://x.example/2\n", "a.example b.example",
		"a.example b.example"},
	{"table", "ip,state\n<A>,OK\n", "<A>", "<A>"},
	{"table", "domain,report\na.example,https://x.example/1\n", "a.example", "a.example"},
	{"table", "sha256,name\n" + strings.Repeat("ab", 32) + ",loader.example\n", "", ""},
	{"table", "type,value\ndomain,a.example\nfilename,loader.example\n", "a.example", "a.example"},
	{"json", "{\"ip\":\"<A>\",\"action\":\"block\"}\n{\"ip\":\"<B>\",\"action\":\"allow\"}\n", "<A>", "<B>"},
	{"json", `{"deny":{"ips":["198.51.100.0/24"]},"allow":{"ips":["198.51.100.0/25"]}}`, "198.51.100.128/25",
		"198.51.100.0/25"},
	{"json", `[{"start":"<A>","end":"<B>"}]`, "<A>-<B>", "<A>-<B>"},
	{"json", `{"result":{"ipv4_cidrs":["<A>"],"ipv6_cidrs":["2001:db8::1"],"etag":"` + strings.Repeat("ab",
		16) + `"},"success":true,"errors":[],"messages":[]}`, "<A> 2001:db8::1", "<A> 2001:db8::1"},
}

func TestFormats(t *testing.T) {
	for _, c := range formatCases {
		for _, options := range []Options{{}, {Allow: true}, {Format: c.format}} {
			for _, ending := range []string{"\n", "\r\n"} {
				var got recorder
				report, err := Read(strings.NewReader(strings.ReplaceAll(expand(c.feed), "\n", ending)), &got, options)
				want := expand(map[bool]string{false: c.lists, true: c.allows}[options.Allow])
				if (err != nil) != (want == "") || err == nil && (!slices.Equal(slices.Sorted(slices.Values(got)),
					slices.Sorted(strings.FieldsSeq(want))) || report.Format != c.format) {
					t.Errorf("%s, %+v: %.60q is read as %s and gives %q, %v; want %q", c.format, options.Allow, c.feed,
						report.Format, got, err, want)
				}
			}
		}
	}
}

func TestEveryFormatHasACase(t *testing.T) {
	tested := map[string]bool{"sinkhole": true} // in TestSettings
	for _, c := range formatCases {
		tested[c.format] = true
	}
	for _, name := range Formats() {
		if !tested[name] {
			t.Errorf("%s has no case", name)
		}
	}
}

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		feed    string
		asks    error
		options Options
		want    string
	}{
		{"192.0.2.53 a.example\n192.0.2.53 b.example\n", ErrFormat, Options{Format: "sinkhole"}, "a.example b.example"},
		{"1;<A>;a, b\n2;<B>;c, d\n", table.ErrDelimiter, Options{Delimiter: ';'}, "<A> <B>"},
		{"add bad <A>\nadd friends <B>\n", ErrColumn, Options{Columns: []string{"bad"}}, "<A>"},
		{"table inet t {\nset p { elements = { 22, 80 } }\nset s { elements = { <A> } }\n" +
			"chain c { ip saddr { <B> } accept }\n}\n", nil, Options{Columns: []string{"s"}}, "<A>"},
		{`[{"a":"<A>","b":"<B>"}]`, ErrColumn, Options{Columns: []string{"a-b"}}, "<A>-<B>"},
		{"ip,domain\n<A>,\n,a.example\n", ErrColumn, Options{Columns: []string{"ip", "domain"}}, "<A> a.example"},
	} {
		if _, err := read(expand(c.feed), Options{}); err == nil || c.asks != nil && !errors.Is(err, c.asks) {
			t.Errorf("%q: %v, want %v", c.feed, err, c.asks)
		}
		if got, err := read(expand(c.feed), c.options); got != expand(c.want) || err != nil {
			t.Errorf("%q with %+v: %q, %v", c.feed, c.options, got, err)
		}
	}
}

func TestRPZTellsWhatAPassthruTakesWithIt(t *testing.T) {
	var got recorder
	const zone = "a.example CNAME rpz-passthru.\n*.a.example CNAME .\nx.a.example CNAME .\nb.example CNAME .\n" +
		"*.b.example CNAME rpz-passthru.\n"
	report, err := Read(strings.NewReader(zone), &got, Options{})
	if err != nil || strings.Join(got, " ") != "x.a.example" ||
		!strings.Contains(strings.Join(report.Notes, ""), "wildcards: 2") {
		t.Errorf("%q, %q, %v", got, report.Notes, err)
	}
}

func TestSkippingNeverGivesAWrongSet(t *testing.T) {
	many := strings.Repeat("192.0.2.1\n", 300)
	for _, feed := range []string{
		"198.51.100.0/24\n!<A>\n", "<A> permit\n198.51.100.0/24 reject\n",
		"allow 198.51.100.x;\ndeny 198.51.100.0/24;\n",
		many + "0.0.0.0 a.example\n", many + "@@||a.example^\n", many + "allow <A>;\n", "<A>\nx y\nx z\n",
		"ip,domain\n<A>,\n<B>,\n,a.example\n",
		"alert ip [<A>,<B>] any -> any any (sid:1;)\n", "access-list 10 deny <A> 0.0.0.255\n",
		"-A INPUT -s <A> -j ACCEPT\n",
		many + "[whitelist]\n<A>\n", "<A> REJECT\n<B>\n OK\n",
		"if 198.51.100.0/24\n0.0.0.0/1 REJECT\n<A> REJECT\nendif\n", "!192.0.2.0/24 REJECT\n<A> REJECT\n",
		"Deny from 198.51.100\nAllow <A>\n", "address=/a.example/\nserver=/x.a.example\n",
		"a.example CNAME .\nx.a.example CNAME rpz-passthru\n",
		"local-zone: a.example refuse\nlocal-zone: x.a.example transparen\n",
		"geo $bad {\n" + strings.Repeat("198.51.100.0/24 1;\n", 9) + "<A> 0;\n}\n",
		"domain,ip\na.example,<A>\nb.example,<B>\nc.example,unknown\n",
		"src,n\n<A>,1\n<A>,2\nn,src\n3,<B>\n",
		"# id,url,family\n1,http://a.example/x,win.example\n2,http://b.example/x,js.example\n",
	} {
		if got, err := read(expand(feed), Options{Skip: func(*LineError) {}}); err == nil {
			t.Errorf("%.60q gave %.60q", feed[max(0, len(feed)-60):], got)
		}
	}
}

func TestASkippedRedirectIsNotBlockedByItsDomain(t *testing.T) {
	for _, feed := range []string{"0.0.0.0 a.example\n192.0.2.5 x.a.example\n",
		"a.example CNAME .\nx.a.example A 192.0.2.5\n"} {
		if got, err := read(feed, Options{Skip: func(*LineError) {}}); got != "a.example !x.a.example" || err != nil {
			t.Errorf("%q: %q, %v", feed, got, err)
		}
	}
}

// FuzzFormats gives each reader text that it did not recognise for itself.
func FuzzFormats(f *testing.F) {
	names := Formats()
	for i, c := range formatCases {
		for j, name := range names {
			if name == c.format || j == i%len(names) {
				f.Add(expand(c.feed), uint8(j), i%2 == 0)
			}
		}
	}
	f.Fuzz(func(t *testing.T, feed string, format uint8, allow bool) {
		got, err := read(feed, Options{Format: names[int(format)%len(names)], Allow: allow, Skip: func(*LineError) {}})
		if err != nil && strings.Contains(err.Error(), "let a bad range through") || err == nil && got == "" {
			t.Fatalf("%q, %v", got, err)
		}
	})
}
