// Package theme has the colours and type that Lockstep's pages share, for light and dark.
package theme

import _ "embed"

// CSS is the style sheet that a page's own rules follow.
//
//go:embed theme.css
var CSS string
