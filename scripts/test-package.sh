#!/bin/sh
# Installs a .deb on this machine, follows the first walkthrough with it, and removes it again. It needs root.
set -eu
deb=$1

fail() {
	echo "$*" >&2
	exit 1
}

if dpkg --status bloomline >/dev/null 2>&1; then
	fail "Bloomline is already installed, and this test would remove it."
fi
trap 'dpkg --purge bloomline' EXIT
dpkg --install "$deb"

/usr/bin/bloomline --version | grep -F "bloomline $(dpkg-deb --field "$deb" Version) "
if find /etc/systemd -name 'bloomline*' | grep .; then
	fail "Installing enabled a unit."
fi
# Both shells must find their completions with no setup.
zsh -f -c 'autoload -U compinit && compinit -D && [[ $_comps[bloomline] = _bloomline ]]'
fish -c 'complete --do-complete "bloomline fi"' | grep -q '^firewall'

skips=$PWD/build/package/skipped.txt
rm -f "$skips"
BLOOMLINE_COMMAND=/usr/bin/bloomline BLOOMLINE_SKIP_LOG=$skips \
	go test -count=1 -vet=off -run '^TestBlocklistWalkthrough$' ./internal/test/walkthrough
if [ -e "$skips" ]; then
	fail "$(cat "$skips")"
fi

trap - EXIT
dpkg --purge bloomline
for path in /usr/bin/bloomline /etc/fail2ban/action.d/bloomline.conf; do
	[ ! -e "$path" ] || fail "$path was left behind."
done
