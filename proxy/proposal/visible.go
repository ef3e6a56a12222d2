package proposal

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// brailleBlank counts as a symbol, and is drawn as nothing.
const brailleBlank = '\u2800'

// Visible writes out, as <U+202E> or <0xFF>, whatever in a text would be unseen, pass for a space, turn the text
// around or act on a terminal. It keeps line breaks and tabs.
func Visible(text string) string {
	return visible(text, func(c rune) bool { return c == '\n' || c == '\t' })
}

// VisibleLine is Visible for text that must stay on one line.
func VisibleLine(text string) string { return visible(text, func(rune) bool { return false }) }

func visible(text string, keep func(rune) bool) string {
	var out strings.Builder
	for len(text) > 0 {
		c, width := utf8.DecodeRuneInString(text)
		switch {
		case c == utf8.RuneError && width == 1:
			fmt.Fprintf(&out, "<0x%02X>", text[0])
		case isHidden(c) && !keep(c):
			fmt.Fprintf(&out, "<%U>", c)
		default:
			out.WriteRune(c)
		}
		text = text[width:]
	}
	return out.String()
}

func isHidden(c rune) bool {
	return !unicode.IsPrint(c) || c == brailleBlank || unicode.In(c, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// TextOrHex gives bytes as they are if they are text, and otherwise in hex after \x.
func TextOrHex(value []byte) string {
	if utf8.Valid(value) && !bytes.ContainsRune(value, 0) {
		return string(value)
	}
	return `\x` + hex.EncodeToString(value)
}
