//go:build !linux || !(amd64 || arm64) || nommap

package mem

// SurvivesCuts is false here: reading the lost part of a truncated file is fatal,
// except under Guard.
const SurvivesCuts = false
