// Package redact takes out of a shell command whatever may be a password, so that a report can show the rest.
package redact

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

var (
	word       = regexp.MustCompile(`(?s)(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\S)+`)
	assignment = regexp.MustCompile(`^([A-Za-z_]\w*)=`)
	// beforeValue is a flag such as --key=, or a redirection.
	beforeValue = regexp.MustCompile(`^(--?[a-z][a-z-]*=|\d?(>&\d$|>>|>|<))`)
	// A letter with more after it may be a flag with its value, as in -phunter.
	bareFlag = regexp.MustCompile(`^(-[A-Za-z]|--|--[a-z][a-z-]*)$`)
	variable = regexp.MustCompile(`^"?\$\{?[A-Za-z_]\w*\}?"?$`)
	program  = regexp.MustCompile(`^[\w./+-]+$`)

	// What is left of a command without its inert parts may be nested: have another command inside, or below.
	inert  = regexp.MustCompile(`(?s)'[^']*'|"[^"(\x60\\]*"|\\.|\$\{\w+\}`)
	nested = regexp.MustCompile(`[(\x60\n]|\$\{|<<`)

	operators = []string{"&&", "||", "|", ";"}
	runners   = []string{"go", "cargo", "npm", "uv", "deno", "bun", "dotnet"} // as in "go run"
)

// Command keeps only the words that are known to be harmless: programs, files that exist, the names of flags,
// and variables. A value becomes a variable of the shell, so the command still runs once that is set.
func Command(command string) string {
	if nested.MatchString(inert.ReplaceAllString(strings.TrimSpace(command), "")) {
		return `eval "${DRIVER?}"` // there, an argument could pass for a program
	}
	var kept []string
	hidden := 0
	hide := func(value string) string {
		if isHarmless(value) {
			return value
		}
		hidden++
		return fmt.Sprintf(`"${ARG%d?}"`, hidden)
	}
	expectsProgram := true
	previous := ""
	for _, w := range word.FindAllString(command, -1) {
		shown := w
		name := assignment.FindStringSubmatch(w)
		flag := beforeValue.FindString(w)
		switch {
		case slices.Contains(operators, w):
			expectsProgram = true
		case expectsProgram && name != nil:
			if !isHarmless(w[len(name[0]):]) {
				shown = fmt.Sprintf(`%s="${%[1]s?}"`, name[1])
			}
		case expectsProgram && program.MatchString(w):
			expectsProgram = false
		case bareFlag.MatchString(w), w == "run" && slices.Contains(runners, previous):
		default:
			shown = flag + hide(w[len(flag):])
			expectsProgram = false
		}
		kept = append(kept, shown)
		previous = w
	}
	return strings.Join(kept, " ")
}

func isHarmless(value string) bool {
	if value == "" || variable.MatchString(value) {
		return true
	}
	unquoted, err := shellquote.Split(value)
	if err != nil || len(unquoted) != 1 {
		return false
	}
	_, err = os.Stat(unquoted[0])
	return err == nil
}
