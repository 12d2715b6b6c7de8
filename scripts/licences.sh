#!/bin/sh
# Prints Bloomline's licence, and then those of Go and of each module that is linked into the command.
set -eu

# licences NAME FOLDER prints the licence files in a folder, under a heading.
licences() {
	printf '\n======== %s ========\n\n' "$1"
	find "$2/" -maxdepth 1 -type f '(' -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' ')' \
		-exec cat {} +
}

cat LICENSE
licences Go "$(go env GOROOT)"
format='{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}'
modules=$(GOOS=linux go list -deps -f "$format" ./cmd/bloomline)
echo "$modules" | sort -u | while read -r module folder; do
	licences "$module" "$folder"
done
