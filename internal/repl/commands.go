package repl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Reply is the answer to one line. Most lines fill one field, and a definition none.
type Reply struct {
	Value    tla.Value
	Trace    *tla.Trace
	Position *Position
	Choices  []Choice
	Message  string
	Quit     bool
}

// command is a line that starts with a colon, which no expression does.
type command struct {
	name, argument, help string // an argument in brackets may be left out
	needsState           bool
	run                  func(s *Session, ctx context.Context, argument string) (Reply, error)
}

func commands() []command {
	return []command{
		{":actions", "[NAME]", "list the steps that can happen next, or those of one action", true, (*Session).listActions},
		{":take", "STEP", "take a step, by its number in that list, as Name, or as Name(arguments)", true, (*Session).take},
		{":undo", "[N]", "go back one step, or N", true, (*Session).undo},
		{":redo", "[N]", "go forward again", true, (*Session).redo},
		{":goto", "N", "go to step N of the trace", true, (*Session).goTo},
		{":state", "", "show the current state", true, (*Session).showState},
		{":trace", "", "show the steps so far", true, (*Session).showTrace},
		{":init", "[WHICH]", "list the initial states, or start again from one, by its number or a predicate", false, (*Session).chooseInitial},
		{":load", "FILE", "check that a trace is a behaviour of the spec, and go to its end", false, (*Session).load},
		{":save", "FILE", "write the steps so far as an ITF trace", true, (*Session).save},
		{":help", "", "show this", false, func(*Session, context.Context, string) (Reply, error) { return Reply{Message: Help()}, nil }},
		{":quit", "", "end the session", false, func(*Session, context.Context, string) (Reply, error) { return Reply{Quit: true}, nil }},
	}
}

func (c command) usage() string { return strings.TrimSpace(c.name + " " + c.argument) }

// Help lists what a line may be.
func Help() string {
	lines := []string{"Type an expression, a definition such as Double(n) == 2 * n, EXTENDS Module, or a command:"}
	for _, c := range commands() {
		lines = append(lines, fmt.Sprintf("  %-16s %s", c.usage(), c.help))
	}
	return strings.Join(lines, "\n")
}

// Run carries out one line. A step that was taken stays taken even if judging its state
// then fails, so a reply may come with an error. The end of ctx interrupts just this line.
func (s *Session) Run(ctx context.Context, line string) (Reply, error) {
	line = strings.TrimRightFunc(line, unicode.IsSpace)
	if strings.HasPrefix(strings.TrimSpace(line), ":") {
		return s.runCommand(ctx, strings.TrimSpace(line))
	}
	expression, err := s.prompt.Read(origin, line)
	if expression == nil {
		return Reply{}, hintAtCommand(line, err)
	}
	return s.until(ctx, func() (Reply, error) { return s.valueOf(expression) })
}

// hintAtCommand replaces the error of a line that is a command at other prompts, and no name here.
func hintAtCommand(line string, err error) error {
	word := strings.TrimSpace(line)
	meant := map[string]string{"quit": ":quit", "exit": ":quit", "help": ":help"}[word]
	if err == nil || meant == "" || model.Problems(err)[0].Kind != model.UnknownName {
		return err
	}
	return fmt.Errorf("unknown name %s (did you mean the command %s?)", word, meant)
}

// noState says why there is no current state.
func (s *Session) noState() error {
	if len(s.model.Configuration().Behaviour()) == 0 {
		return errors.New("there is no current state: that needs a spec with an initial state")
	}
	return errors.New("there is no current state, since the session failed to start in one: try :init 1 or :load FILE")
}

func (s *Session) runCommand(ctx context.Context, line string) (Reply, error) {
	name := strings.Fields(line)[0]
	argument := strings.TrimSpace(line[len(name):])
	c, err := findCommand(name)
	if err != nil {
		return Reply{}, err
	}
	isRequired := c.argument != "" && !strings.HasPrefix(c.argument, "[")
	if argument == "" && isRequired || argument != "" && c.argument == "" {
		return Reply{}, fmt.Errorf("expected %s", c.usage())
	}
	if c.needsState && len(s.states) == 0 {
		return Reply{}, s.noState()
	}
	return s.until(ctx, func() (Reply, error) { return c.run(s, ctx, argument) })
}

// findCommand accepts any start of a name that only one command has.
func findCommand(name string) (command, error) {
	nameOf := func(c command) string { return c.name }
	matches := lists.Where(commands(), func(c command) bool { return strings.HasPrefix(c.name, name) })
	switch len(matches) {
	case 0:
		return command{}, fmt.Errorf("there is no command %s%s; :help lists them", name, suggest.Hint(name, lists.Map(commands(), nameOf)))
	case 1:
		return matches[0], nil
	}
	return command{}, fmt.Errorf("%s is short for several commands: %s", name, strings.Join(lists.Map(matches, nameOf), ", "))
}
