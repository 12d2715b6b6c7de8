// Package walkthrough tests docs/walkthrough-*.md, and the installation that they start from.
//
// A test reads the commands and the Go code from the page itself, types the commands into one bash, and compares
// what each prints with what the page shows. It may shrink the job and hide figures that vary, such as times.
// Set BLOOMLINE_COMMAND to the path of an installed command to test that one, and not a new build.
package walkthrough
