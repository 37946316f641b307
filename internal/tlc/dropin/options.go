package dropin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/memory"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model"
)

// settings are what a command line asks for.
type settings struct {
	source     model.Source
	search     model.Options
	simulate   bool
	simulation model.Simulation

	tool, diffTrace, coverage, noWarnings bool
	suppressed                            []code

	metaDir, userFile string
	dump              dumpRequest
	traceDumps        []traceDump
	binaryTraces      []string // the files of -dumpTrace tlc, which are not written
}

// option is a row of the table of options.
type option struct {
	name     string
	takes    string // its operands, for the usage
	anyCase  bool
	tuning   bool                         // it only tunes TLC, so set at most checks its operands
	operands func(following []string) int // nil for none
	set      func(s *settings, operands []string) error
	check    func(operands []string) []string // how `lockstep check` spells it; nil if it cannot
	instead  string                           // for one that we lack, what to do
}

// options has every option of TLC's, and last our own, which do the work of Java's.
var options = []option{
	{name: "-config", takes: "FILE", operands: one, set: setText(func(s *settings) *string { return &s.source.Config }), check: spelt("--config")},
	{name: "-workers", takes: "N|auto", operands: one, set: setWorkers, check: spelt("--workers")},
	{name: "-deadlock", set: turnOn(func(s *settings) *bool { return &s.search.NoDeadlock }), check: spelt("--no-deadlock")},
	{name: "-continue", set: turnOn(func(s *settings) *bool { return &s.search.Continue }), check: spelt("--continue")},
	{name: "-simulate", takes: "[num=N]", operands: oneIf(isSimulationList), set: setSimulation, check: simulationFlags},
	{name: "-depth", takes: "N", operands: one, set: setDepth, check: spelt("--depth")},
	{name: "-seed", takes: "N", operands: one, set: setSeed, check: spelt("--seed")},
	{name: "-coverage", takes: "MINUTES", operands: oneIf(isNumber), set: turnOn(func(s *settings) *bool { return &s.coverage }), check: replacedBy("--coverage")},
	{name: "-dump", takes: "[dot] FILE", operands: dumpOperands, set: setDump, check: dumpFlags},
	{name: "-dumpTrace", takes: "json|tla FILE", anyCase: true, operands: two, set: addTraceDump},
	{name: "-tool", set: turnOn(func(s *settings) *bool { return &s.tool })},
	{name: "-difftrace", set: turnOn(func(s *settings) *bool { return &s.diffTrace }), check: replacedBy()},
	{name: "-userFile", takes: "FILE", operands: one, set: setText(func(s *settings) *string { return &s.userFile })},
	{name: "-nowarning", set: turnOn(func(s *settings) *bool { return &s.noWarnings })},
	{name: "-suppressMessages", takes: "CODES", operands: one, set: suppress},

	{name: "-modelcheck", tuning: true},
	{name: "-cleanup", tuning: true},
	{name: "-gzip", tuning: true},
	{name: "-terse", tuning: true},
	{name: "-debug", tuning: true},
	{name: "-noGenerateSpecTE", tuning: true},
	{name: "-noTE", anyCase: true, tuning: true},
	{name: "-noGenerateSpecTEBin", tuning: true},
	{name: "-noTEBin", anyCase: true, tuning: true},
	{name: "-teSpecOutDir", operands: one, tuning: true},
	{name: "-checkpoint", operands: one, set: requireNumber, tuning: true},
	{name: "-aril", operands: one, set: requireNumber, tuning: true},
	{name: "-maxSetSize", operands: one, set: requireNumber, tuning: true},
	{name: "-fp", operands: one, set: requireNumber, tuning: true},
	{name: "-fpbits", operands: one, set: requireNumber, tuning: true},
	{name: "-fpmem", operands: one, set: requireNumber, tuning: true},
	{name: "-lncheck", operands: one, set: refuseLivenessOff, tuning: true},
	{name: "-metadir", operands: one, set: setText(func(s *settings) *string { return &s.metaDir }), tuning: true},

	{name: "-dfid", instead: "the search is always breadth-first; bound it with a CONSTRAINT on TLCGet(\"level\")"},
	{name: "-generate", instead: "use -simulate"},
	{name: "-inv", instead: "define the formula in the spec, and list it under INVARIANT"},
	{name: "-invlevel", instead: "list a bound on TLCGet(\"level\") under INVARIANT"},
	{name: "-postCondition", anyCase: true, instead: "list the formula under POSTCONDITION"},
	{name: "-loadTrace", anyCase: true, instead: "load the trace in `lockstep repl`"},
	{name: "-debugger", instead: "step through the spec with `lockstep repl`"},
	{name: "-recover", instead: "TLC's checkpoints cannot be read, so start again without it"},
	{name: "-generateSpecTE", instead: "save the trace with -dumpTrace tla FILE"},
	{name: "-view", instead: "show other values in traces with an ALIAS"},
	{name: "-messagesAsErrors", instead: "our warnings do not have TLC's codes, so none would become an error"},

	{name: "--lib", takes: "FOLDER", operands: one, set: addLibrary},
	{name: "--allow-io", set: turnOn(func(s *settings) *bool { return &s.source.AllowIO })},
	{name: "--max-memory", takes: "SIZE", operands: one, set: setMaxMemory},
}

func parse(args []string) (*settings, error) {
	s := &settings{
		search:     model.Options{Workers: 1, Seed: uint64(rand.Uint32())},
		simulation: model.Simulation{Depth: model.DefaultDepth},
		metaDir:    "states",
	}
	var specs []string
	for len(args) > 0 {
		if !strings.HasPrefix(args[0], "-") {
			specs = append(specs, args[0])
			args = args[1:]
			continue
		}
		o, known := lookUp(args[0])
		if !known {
			return nil, fmt.Errorf("unrecognized option: %s%s", args[0], suggest.Hint(args[0], optionNames()))
		}
		operands, err := o.apply(s, args[1:])
		if err != nil {
			return nil, err
		}
		args = args[1+len(operands):]
	}
	switch {
	case len(specs) != 1:
		return nil, fmt.Errorf("give one spec, not %d", len(specs))
	case s.simulate && s.search.Continue:
		return nil, errors.New("-continue is not supported with -simulate")
	case s.simulate && s.dump.path != "":
		return nil, errors.New("-dump is not supported with -simulate, which stores no states")
	case s.simulate:
		s.simulation.Depth++ // TLC counts a walk's steps, and we its states
		// In TLC, each worker takes num walks.
		s.simulation.Runs = min(s.simulation.Runs, math.MaxInt/s.workers()) * s.workers()
		s.search.Simulate = &s.simulation
	}
	s.source.Spec = specs[0]
	return s, nil
}

func (s *settings) workers() int { return cmp.Or(s.search.Workers, runtime.GOMAXPROCS(0)) }

// ForCheck spells the option of TLC's at the start of args as `lockstep check` does,
// and says how many of args that took. It takes none if there is no such option.
func ForCheck(args []string) (flags []string, taken int, err error) {
	o, known := lookUp(args[0])
	if !known || strings.HasPrefix(o.name, "--") {
		return nil, 0, nil
	}
	if !o.tuning && o.instead == "" && o.check == nil {
		return nil, 0, fmt.Errorf("%s is an option of `lockstep tlc`, not of check", o.name)
	}
	operands, err := o.apply(&settings{}, args[1:])
	if err == nil && o.check != nil {
		flags = o.check(operands)
	}
	return flags, 1 + len(operands), err
}

func lookUp(name string) (option, bool) {
	for _, o := range options {
		if o.name == name || o.anyCase && strings.EqualFold(o.name, name) {
			return o, true
		}
	}
	return option{}, false
}

func optionNames() []string {
	var names []string
	for _, o := range options {
		names = append(names, o.name)
	}
	return names
}

// apply sets an option, and returns those of the following arguments that are its operands.
func (o option) apply(s *settings, following []string) ([]string, error) {
	if o.instead != "" {
		return nil, fmt.Errorf("%s is not supported: %s", o.name, o.instead)
	}
	count := 0
	if o.operands != nil {
		count = o.operands(following)
	}
	if count > len(following) {
		return nil, fmt.Errorf("%s lacks a value", o.name)
	}
	operands := following[:count]
	if o.set == nil {
		return operands, nil
	}
	err := o.set(s, operands)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", o.name, strings.Join(operands, " "), err)
	}
	return operands, nil
}

func one([]string) int { return 1 }
func two([]string) int { return 2 }

// oneIf counts an operand that may be left out.
func oneIf(fits func(string) bool) func([]string) int {
	return func(following []string) int {
		if len(following) > 0 && fits(following[0]) {
			return 1
		}
		return 0
	}
}

func spelt(flag string) func([]string) []string {
	return func(operands []string) []string { return append([]string{flag}, operands...) }
}

func replacedBy(flags ...string) func([]string) []string {
	return func([]string) []string { return flags }
}

func turnOn(field func(*settings) *bool) func(*settings, []string) error {
	return func(s *settings, _ []string) error {
		*field(s) = true
		return nil
	}
}

func setText(field func(*settings) *string) func(*settings, []string) error {
	return func(s *settings, operands []string) error {
		*field(s) = operands[0]
		return nil
	}
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// requireNumber keeps an option whose value is missing from swallowing the next option.
func requireNumber(_ *settings, operands []string) error {
	if !isNumber(operands[0]) {
		return errors.New("expected a number")
	}
	return nil
}

func positive(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("expected a whole number above zero")
	}
	return n, nil
}

func setWorkers(s *settings, operands []string) (err error) {
	if strings.EqualFold(strings.TrimSpace(operands[0]), "auto") {
		s.search.Workers = 0
		return nil
	}
	s.search.Workers, err = positive(operands[0])
	return err
}

func setDepth(s *settings, operands []string) (err error) {
	s.simulation.Depth, err = positive(operands[0])
	return err
}

// setSeed takes TLC's seeds, which may be negative, and ours, which may need all 64 bits.
func setSeed(s *settings, operands []string) (err error) {
	digits, negative := strings.CutPrefix(operands[0], "-")
	s.search.Seed, err = strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return errors.New("expected a whole number")
	}
	if negative {
		s.search.Seed = -s.search.Seed
	}
	return nil
}

func isSimulationList(text string) bool {
	return slices.ContainsFunc([]string{"num=", "file=", "stats=", "sched="}, func(key string) bool { return strings.Contains(text, key) })
}

func setSimulation(s *settings, operands []string) (err error) {
	s.simulate = true
	for _, list := range operands {
		for item := range strings.SplitSeq(list, ",") {
			walks, isLimit := strings.CutPrefix(item, "num=")
			if !isLimit {
				return fmt.Errorf("%s is not supported, only num=N", item)
			}
			s.simulation.Runs, err = positive(walks)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func simulationFlags(operands []string) []string {
	if len(operands) == 0 {
		return []string{"--simulate"}
	}
	return []string{"--simulate", "--runs", strings.TrimPrefix(operands[0], "num=")}
}

func refuseLivenessOff(_ *settings, operands []string) error {
	if strings.EqualFold(operands[0], "off") {
		return errors.New("not supported: take the properties out of the configuration")
	}
	return nil
}

func suppress(s *settings, operands []string) error {
	for item := range strings.SplitSeq(operands[0], ",") {
		number, err := positive(strings.TrimSpace(item))
		if err != nil {
			return err
		}
		s.suppressed = append(s.suppressed, code(number))
	}
	return nil
}

func addLibrary(s *settings, operands []string) error {
	s.source.Lib = append(s.source.Lib, operands[0])
	return nil
}

func setMaxMemory(s *settings, operands []string) error {
	return (*memory.Size)(&s.search.MaxMemory).Set(operands[0])
}
