package domain

// Stored names are folded by the rules of Unicode 15.0, whatever Go builds the program.
//
// Packages unicode, norm and idna take the tables of the toolchain's Unicode version, so with them alone a
// newer Go would look up other bytes than a file holds. They are therefore shown only the characters on
// which the versions agree. A character that 15.0 lacks, or forbids in a domain, stays as it is, which is
// what those packages do with it under Go 1.26. A test compares the result for every character.

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// Real lists hold names with underscores and hyphens that registries would refuse.
var profile = idna.New(idna.MapForLookup(), idna.Transitional(false),
	idna.StrictDomainName(false), idna.ValidateLabels(false))

var unicode15 = rangetable.Assigned("15.0.0")

// disallowed has the assigned characters that version 15.0 of UTS #46 forbids in a domain.
// Later versions map some of them, or drop them.
var disallowed = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x80, Hi: 0x9f, Stride: 1}, {Lo: 0x4c0, Hi: 0x4c0, Stride: 1}, {Lo: 0x600, Hi: 0x605, Stride: 1},
		{Lo: 0x61c, Hi: 0x61c, Stride: 1}, {Lo: 0x6dd, Hi: 0x6dd, Stride: 1}, {Lo: 0x70f, Hi: 0x70f, Stride: 1},
		{Lo: 0x890, Hi: 0x891, Stride: 1}, {Lo: 0x8e2, Hi: 0x8e2, Stride: 1}, {Lo: 0x10a0, Hi: 0x10c5, Stride: 1},
		{Lo: 0x115f, Hi: 0x1160, Stride: 1}, {Lo: 0x1680, Hi: 0x1680, Stride: 1}, {Lo: 0x17b4, Hi: 0x17b5, Stride: 1},
		{Lo: 0x1806, Hi: 0x1806, Stride: 1}, {Lo: 0x180e, Hi: 0x180e, Stride: 1}, {Lo: 0x200e, Hi: 0x200f, Stride: 1},
		{Lo: 0x2024, Hi: 0x2026, Stride: 1}, {Lo: 0x2028, Hi: 0x202e, Stride: 1}, {Lo: 0x2061, Hi: 0x2063, Stride: 1},
		{Lo: 0x2066, Hi: 0x206f, Stride: 1}, {Lo: 0x2132, Hi: 0x2132, Stride: 1}, {Lo: 0x2183, Hi: 0x2183, Stride: 1},
		{Lo: 0x2488, Hi: 0x249b, Stride: 1}, {Lo: 0x2ff0, Hi: 0x2ffb, Stride: 1}, {Lo: 0x3164, Hi: 0x3164, Stride: 1},
		{Lo: 0x33c2, Hi: 0x33c2, Stride: 1}, {Lo: 0x33c7, Hi: 0x33c7, Stride: 1}, {Lo: 0x33d8, Hi: 0x33d8, Stride: 1},
		{Lo: 0xe000, Hi: 0xf8ff, Stride: 1}, {Lo: 0xfe12, Hi: 0xfe12, Stride: 1}, {Lo: 0xfe19, Hi: 0xfe19, Stride: 1},
		{Lo: 0xfe30, Hi: 0xfe30, Stride: 1}, {Lo: 0xfe52, Hi: 0xfe52, Stride: 1}, {Lo: 0xffa0, Hi: 0xffa0, Stride: 1},
		{Lo: 0xfff9, Hi: 0xfffd, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x110bd, Hi: 0x110bd, Stride: 1}, {Lo: 0x110cd, Hi: 0x110cd, Stride: 1},
		{Lo: 0x13430, Hi: 0x1343f, Stride: 1}, {Lo: 0x1d173, Hi: 0x1d17a, Stride: 1},
		{Lo: 0x1f100, Hi: 0x1f100, Stride: 1}, {Lo: 0x2f868, Hi: 0x2f868, Stride: 1},
		{Lo: 0x2f874, Hi: 0x2f874, Stride: 1}, {Lo: 0x2f91f, Hi: 0x2f91f, Stride: 1},
		{Lo: 0x2f95f, Hi: 0x2f95f, Stride: 1}, {Lo: 0x2f9bf, Hi: 0x2f9bf, Stride: 1},
		{Lo: 0xe0001, Hi: 0xe0001, Stride: 1}, {Lo: 0xe0020, Hi: 0xe007f, Stride: 1},
		{Lo: 0xf0000, Hi: 0xffffd, Stride: 1}, {Lo: 0x100000, Hi: 0x10fffd, Stride: 1},
	},
}

// isKnown reports whether Unicode 15.0 has the character.
func isKnown(r rune) bool { return r < utf8.RuneSelf || unicode.Is(unicode15, r) }

// isForbidden reports whether no valid domain has the character.
func isForbidden(r rune) bool {
	return r >= utf8.RuneSelf && (!isKnown(r) || unicode.Is(disallowed, r))
}

// IsLetterOrDigit reports whether r is a letter, a mark or a digit of any script.
func IsLetterOrDigit(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsMark(r) || unicode.IsDigit(r)) && isKnown(r)
}

func foldInternational(name string) []byte {
	at := strings.LastIndexByte(name, '@') + 1
	local, domain := name[:at], name[at:]
	if len(domain) > maxInternational {
		domain = strings.Map(dropInvisible, domain) // Otherwise they could push a listed domain past the limit.
	}
	if len(domain) > maxInternational {
		domain = domain[len(domain)-maxInternational:]
	}
	domain, _ = toASCII(domain) // Even if a label is invalid, a domain above it may be listed.
	return []byte(normalize(strings.Map(toLower, local)) + domain)
}

// toASCII returns a domain in Punycode, whether it is valid or not.
func toASCII(domain string) (ascii string, valid bool) {
	domain = strings.ReplaceAll(domain, "ẞ", "ss") // From Unicode 15.1 on, it would map to ß.
	if !strings.ContainsFunc(domain, isForbidden) {
		mapped, err := profile.ToUnicode(domain)
		return encodeLabels(mapped), err == nil
	}
	var mapped strings.Builder
	for _, r := range domain {
		mapped.WriteString(mapCharacter(r))
	}
	decoded, _ := idna.Punycode.ToUnicode(normalize(mapped.String())) // The name is invalid anyway.
	return encodeLabels(decoded), false
}

// mapCharacter returns what a character stands for in a domain, such as its small letter.
func mapCharacter(r rune) string {
	if isForbidden(r) {
		return string(r)
	}
	mapped, _ := profile.ToUnicode(string(r)) // A mark is invalid on its own, but is still mapped.
	return mapped
}

// dropInvisible drops the characters that IDNA maps to nothing, such as a soft hyphen.
func dropInvisible(r rune) rune {
	if r >= utf8.RuneSelf && mapCharacter(r) == "" {
		return -1
	}
	return r
}

// toLower leaves a letter alone unless Unicode 15.0 has both its cases.
func toLower(r rune) rune {
	if lower := unicode.ToLower(r); lower != r && isKnown(r) && isKnown(lower) {
		return lower
	}
	return r
}

// normalize is NFC, except that a character that Unicode 15.0 lacks neither moves nor combines.
// Unicode promises that the other characters' normal forms never change.
func normalize(text string) string {
	var normal []byte
	start := 0 // of the text that is not in normal yet
	for i, r := range text {
		if !isKnown(r) {
			normal = append(normal, norm.NFC.String(text[start:i])...)
			normal = utf8.AppendRune(normal, r)
			start = i + utf8.RuneLen(r)
		}
	}
	return string(normal) + norm.NFC.String(text[start:])
}
