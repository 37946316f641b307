// Package traces embeds the stored traces, so that an installed binary needs no checkout.
package traces

import "embed"

// FS holds this folder: NAME/... for each system.
//
//go:embed *
var FS embed.FS
