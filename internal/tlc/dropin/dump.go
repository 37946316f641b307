package dropin

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/model/tla"
)

// dumpRequest is what -dump asks for: the states as text, or the graph for Graphviz.
type dumpRequest struct {
	path                      string
	dot, actionLabels, strict bool
}

func dumpOperands(following []string) int {
	if len(following) > 1 && (following[0] == "dot" || strings.HasPrefix(following[0], "dot,")) {
		return 2
	}
	return 1
}

func setDump(s *settings, operands []string) error {
	if strings.HasPrefix(operands[0], "class,") {
		return errors.New("not supported, as Java is never loaded")
	}
	if len(operands) == 1 {
		s.dump = dumpRequest{path: withSuffix(operands[0], ".dump")}
		return nil
	}
	s.dump = dumpRequest{path: withSuffix(operands[1], ".dot"), dot: true}
	for word := range strings.SplitSeq(strings.ToLower(operands[0]), ",") {
		switch word {
		case "dot", "colorize", "snapshot":
		case "actionlabels":
			s.dump.actionLabels = true
		case "strict":
			s.dump.strict = true
		default:
			return fmt.Errorf("%s is not supported", word)
		}
	}
	return nil
}

// dumpFlags leaves a dump of text as it is, for check to refuse.
func dumpFlags(operands []string) []string {
	if len(operands) == 1 {
		return []string{"--dump"}
	}
	return []string{"--dot", operands[1]}
}

func withSuffix(path, suffix string) string { return strings.TrimSuffix(path, suffix) + suffix }

// stateDump writes the file of -dump. The buffer keeps the first error of a write for close.
type stateDump struct {
	dumpRequest
	file      *os.File
	out       *bufio.Writer
	variables []string
	targets   map[int]bool // of the steps from the latest state
}

// openDump has the search show its states to a dump. It returns nil if none is asked for.
func (r *run) openDump() (*stateDump, error) {
	if r.dump.path == "" {
		return nil, nil
	}
	file, err := create(strings.Replace(r.dump.path, "${metadir}", r.metaDir, 1))
	if err != nil {
		return nil, err
	}
	d := &stateDump{dumpRequest: r.dump, file: file, out: bufio.NewWriter(file), variables: r.model.Variables(), targets: map[int]bool{}}
	r.search.Visitor.State = d.writeState
	if d.dot {
		d.line("strict digraph DiskGraph {\nnode [shape=box,style=rounded]\nnodesep=0.35;\nsubgraph cluster_graph {\ncolor=\"white\";")
		r.search.Visitor.State = d.writeNode
		r.search.Visitor.Step = d.writeEdge
	}
	return d, nil
}

// create makes a file, and the folders above it.
func create(path string) (*os.File, error) {
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err != nil {
		return nil, err
	}
	return os.Create(path)
}

func (d *stateDump) line(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format+"\n", args...) }

func (d *stateDump) writeState(number int, _ bool, state tla.State) {
	d.line("State %d:\n%s", number+1, stateText(d.variables, state, nil))
}

var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (d *stateDump) writeNode(number int, initial bool, state tla.State) {
	clear(d.targets)
	label := dotText.Replace(strings.TrimSpace(stateText(d.variables, state, nil)))
	if initial {
		d.line(`%d [label="%s",style = filled]`, number+1, label)
	} else {
		d.line(`%d [label="%s",tooltip="%[2]s"];`, number+1, label)
	}
}

func (d *stateDump) writeEdge(from, to int, action tla.Action) {
	if d.strict && d.targets[to] {
		return
	}
	d.targets[to] = true
	label := ""
	if d.actionLabels {
		label = dotText.Replace(actionText(action))
	}
	d.line(`%d -> %d [label="%s",color="black",fontcolor="black"];`, from+1, to+1, label)
}

func (d *stateDump) close() error {
	if d == nil {
		return nil
	}
	if d.dot {
		d.line("}\n}")
	}
	return errors.Join(d.out.Flush(), d.file.Close())
}
