#!/bin/sh
# Runs `go test` with these arguments for Windows, under wine64 in a throw-away prefix.
set -eu

scratch=$(mktemp -d)
export PATH="$PATH:/usr/lib/wine" WINEPREFIX="$scratch/prefix" WINEDEBUG=-all
export WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=" # no .NET, browser or desktop menus

# One server, for this prefix only, serves all the tests. A test that started it would lend it its output, and hang.
mkdir "$WINEPREFIX"
trap 'wineserver --kill; wineserver --wait; rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM
wineserver --persistent
wine64 wineboot --init >"$scratch/log" 2>&1 || { cat "$scratch/log"; exit 1; }

# Go's runtime gets its random bytes from a library that wine 8 lacks. This one forwards to the older call.
cat >"$scratch/bcryptprimitives.def" <<EOF
LIBRARY bcryptprimitives.dll
EXPORTS
ProcessPrng = advapi32.SystemFunction036
EOF
x86_64-w64-mingw32-ld --shared --entry 0 "$scratch/bcryptprimitives.def" \
	-o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"

# Tests that need a Linux program, such as redis-server, skip here. The plain run has them.
unset BLOOMLINE_SKIP_LOG
# internal/test/testenv/wine_windows.go explains the tag and the linker's flag.
GOOS=windows go test -exec wine64 -tags wine -ldflags=-checklinkname=0 -count=1 -vet=off "$@"
