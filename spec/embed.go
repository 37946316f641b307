// Package spec embeds the TLA+ specs and manifests, so that an installed binary needs no checkout.
package spec

import "embed"

// FS holds this folder: tla/NAME/... for each system and abstract spec.
//
//go:embed *
var FS embed.FS
