package modules

import (
	"crypto/sha256"
	_ "embed" // for the table
	"encoding/hex"
	"strings"
)

//go:embed published.txt
var published string

// Digest identifies the definition of an operator, named as "Module!Name", whatever its layout.
func Digest(operator, definition string) string {
	sum := sha256.Sum256([]byte(operator + " " + strings.Join(strings.Fields(definition), " ")))
	return hex.EncodeToString(sum[:6])
}

// IsPublished reports whether a definition is one that the community modules have had. TLC runs Java
// in its place, which does not always do what the text says, so a copy must be known without the original.
func IsPublished(operator, definition string) bool {
	return strings.Contains(published, " "+Digest(operator, definition))
}
