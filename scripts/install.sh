#!/bin/sh
# Installs or uninstalls Bloomline's files. Run it as `make install` or `make uninstall`, which set the variables.
set -eu
action=$1
umask 022

# The command's path goes into units and shell commands unquoted.
case $BINDIR in
[!/]* | *[!A-Za-z0-9/._+-]*)
	echo "Cannot use \"$BINDIR\": PREFIX must be an absolute path, of letters, digits and /._+- only." >&2
	exit 1
	;;
esac

# place MODE SOURCE TARGET installs one file, or removes it again.
place() {
	target=$DESTDIR$3
	if [ "$action" = uninstall ]; then
		rm -f "$target"
		return
	fi
	mkdir -p "$(dirname "$target")"
	install -m "$1" "$2" "$target"
}

# place_with_path SOURCE TARGET is for a file that runs the command. It fills in the command's installed path.
place_with_path() {
	sed -E -e "/^Exec/s#([=+ ])bloomline #\1$BINDIR/bloomline #g" \
		-e "s#^bloomline = .*#bloomline = $BINDIR/bloomline#" "$1" >"$edited"
	place 644 "$edited" "$2"
}

edited=$(mktemp)
trap 'rm -f "$edited"' EXIT

place 755 "$BINARY" "$BINDIR/bloomline"
place 644 build/share/bloomline.1 "$DATADIR/man/man1/bloomline.1"
place 644 build/share/completion.bash "$DATADIR/bash-completion/completions/bloomline"
place 644 build/share/completion.zsh "$ZSHDIR/_bloomline"
place 644 build/share/completion.fish "$DATADIR/fish/vendor_completions.d/bloomline.fish"
place 644 build/share/copyright "$DATADIR/doc/bloomline/copyright"
for page in README.md CHANGELOG.md docs/*.*; do
	place 644 "$page" "$DATADIR/doc/bloomline/$page"
done
for unit in packaging/systemd/*; do
	place_with_path "$unit" "$UNITDIR/$(basename "$unit")"
done
place_with_path packaging/fail2ban/bloomline.conf "$SYSCONFDIR/fail2ban/action.d/bloomline.conf"

echo "Finished the $action of $DESTDIR$BINDIR/bloomline and its files."
