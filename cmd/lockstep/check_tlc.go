package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/internal/tlc/dropin"
)

// fromTLC rewrites TLC's spellings of options as ours. Our own may have one dash too.
func fromTLC(args []string, flags *pflag.FlagSet) ([]string, error) {
	var ours []string
	for len(args) > 0 && args[0] != "--" {
		spelt, taken, err := dropin.ForCheck(args)
		if err != nil {
			return nil, err
		}
		if taken == 0 {
			spelt = ownFlag(args, flags)
			taken = len(spelt)
		}
		ours = append(ours, spelt...)
		args = args[taken:]
	}
	return append(ours, args...), nil
}

// ownFlag returns the first argument, with the next if that is its value.
func ownFlag(args []string, flags *pflag.FlagSet) []string {
	arg := args[0]
	if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
		arg = "-" + arg
	}
	name, isFlag := strings.CutPrefix(arg, "--")
	flag := flags.Lookup(name)
	if isFlag && flag != nil && flag.NoOptDefVal == "" && len(args) > 1 {
		return []string{arg, args[1]}
	}
	return []string{arg}
}
