package checktest

import (
	"cmp"
	"fmt"
	"path"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/testpattern"
)

// repeat gives the command that runs one test again, from the module's root.
func repeat(t *testing.T) string {
	name := ownPackage()
	if tree, err := module.Find(); err == nil && tree.ProjectRoot() != tree.Dir {
		// Pasted in the library around a harness, "." would find no such test there, and say "ok".
		name = importPath()
	}
	// Quotes are easier to read than a backslash before every sign.
	pattern := "'" + strings.ReplaceAll(testpattern.Only(t.Name()), "'", `'\''`) + "'"
	return fmt.Sprintf("go test %s -run %s%s", shellquote.Join(name), pattern, goTestFlags())
}

// goTestFlags returns the flags that decide what this process checks.
func goTestFlags() (flags string) {
	if tags := buildSetting("-tags"); tags != "" {
		flags += " -tags " + shellquote.Join(tags)
	}
	if buildSetting("-race") == "true" {
		flags += " -race"
	}
	flags += fmt.Sprint(" -lockstep.seed=", *seed)
	if *deep {
		flags += " -lockstep.deep"
	}
	if *explore {
		flags += " -lockstep.explore"
	}
	if *onReal {
		flags += " -lockstep.real"
	}
	if *replayFile != "" {
		flags += " -lockstep.replay=" + shellquote.Join(*replayFile)
	}
	return flags
}

// buildSetting returns the value of a flag that this test was built with, or "".
func buildSetting(flag string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == flag {
				return setting.Value
			}
		}
	}
	return ""
}

// ownPackage names the package under test from the module's root.
func ownPackage() string {
	tree, _ := module.Find()
	name, _ := tree.Package(".")
	return cmp.Or(name, ".") // outside a module
}

func importPath() string {
	tree, err := module.Find()
	if err != nil {
		return "."
	}
	return path.Join(tree.Path(), ownPackage())
}
