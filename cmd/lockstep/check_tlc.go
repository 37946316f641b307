package main

import (
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// fromTLC rewrites TLC's spellings of options as ours, and leaves all else alone.
func fromTLC(args []string, flags *pflag.FlagSet) (ours []string) {
	// take consumes the next argument if it is of the kind wanted.
	take := func(wanted func(string) bool) (arg string, ok bool) {
		if len(args) == 0 || !wanted(args[0]) {
			return "", false
		}
		arg = args[0]
		args = args[1:]
		return arg, true
	}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch arg {
		case "--":
			return append(append(ours, arg), args...)
		case "-deadlock":
			arg = "--no-deadlock"
		case "-difftrace", "-cleanup", "-noGenerateSpecTE": // what we always do
			continue
		case "-coverage":
			take(func(minutes string) bool { _, err := strconv.Atoi(minutes); return err == nil })
		case "-simulate":
			if limit, ok := take(func(next string) bool { return strings.HasPrefix(next, "num=") }); ok {
				ours = append(ours, "--runs", strings.TrimPrefix(limit, "num="))
			}
		case "-dump":
			if _, ok := take(func(format string) bool { return strings.HasPrefix(format, "dot") }); ok {
				arg = "--dot"
			}
		}
		if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			arg = "-" + arg
		}
		ours = append(ours, arg)
		if flag := flags.Lookup(strings.TrimPrefix(arg, "--")); flag != nil && flag.NoOptDefVal == "" && strings.HasPrefix(arg, "--") {
			if value, ok := take(func(string) bool { return true }); ok {
				ours = append(ours, value)
			}
		}
	}
	return ours
}
