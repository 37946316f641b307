package standard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

const maxDataFile = 1 << 30

// reading is an operator that reads a file, which may change during the run.
func reading(arities string, run Func) Operator {
	return Operator{Arities: arities, Traits: Outside, Run: run}
}

// effect is an operator that writes a file or runs a program.
func effect(arities string, run Func) Operator {
	return Operator{Arities: arities, Traits: Outside | Serial, Run: func(c *Call, a Operands) value.ID {
		if c.run.Supplies != nil {
			value.Refusef("this writes a file or runs a program, which a spec on a cluster may not")
		}
		if !c.run.AllowIO {
			value.Refusef("this writes a file or runs a program, which is refused without --allow-io")
		}
		return run(c, a)
	}}
}

func ioOperators() map[string]Operator {
	return map[string]Operator{
		NameEnvironment: pure("", environment),
		"IOUtils!atoi": pure("0", func(c *Call, a Operands) value.ID {
			n, err := strconv.ParseInt(c.AsString(a[0]), 10, 64)
			if err != nil {
				value.Failf("%s is not an integer", c.Show(a[0]))
			}
			return c.Int(n)
		}),
		"IOUtils!IOExec":            effect("0", func(c *Call, a Operands) value.ID { return c.execute(c.EmptyTuple, a[0], value.None) }),
		"IOUtils!IOEnvExec":         effect("00", func(c *Call, a Operands) value.ID { return c.execute(a[0], a[1], value.None) }),
		"IOUtils!IOExecTemplate":    effect("00", func(c *Call, a Operands) value.ID { return c.execute(c.EmptyTuple, a[0], a[1]) }),
		"IOUtils!IOEnvExecTemplate": effect("000", func(c *Call, a Operands) value.ID { return c.execute(a[0], a[1], a[2]) }),
		"IOUtils!Serialize":         effect("000", serialize),
		"IOUtils!Deserialize": reading("00", func(c *Call, a Operands) value.ID {
			if format := c.AsString(c.field(a[1], "format")); format != "TXT" {
				value.Refusef("Deserialize supports the format TXT, not %s", format)
			}
			text, err := c.read(c.AsString(a[0]))
			return c.outcome(string(text), err)
		}),
		"IOUtils!IOSerialize":   refused("IOSerialize, which writes TLC's own binary format,"),
		"IOUtils!IODeserialize": refused("IODeserialize, which reads TLC's own binary format,"),

		"CSV!CSVWrite": effect("000", func(c *Call, a Operands) value.ID {
			return c.writeOrFail(a[2], os.O_APPEND, []byte(fillTemplate(c.AsString(a[0]), texts(c.Sequence(a[1]), c.text))+"\n"))
		}),
		"CSV!CSVWriteRecord": effect("0000", func(c *Call, a Operands) value.ID {
			lines := strings.Join(texts(c.results(a[0]), c.text), c.AsString(a[1])) + "\n"
			if c.Equal(a[2], value.True) {
				lines = strings.Join(texts(c.Members(c.Domain(a[0])), c.AsString), c.AsString(a[1])) + "\n" + lines
			}
			return c.writeOrFail(a[3], os.O_APPEND, []byte(lines))
		}),
		"CSV!CSVRecords": reading("0", func(c *Call, a Operands) value.ID { return value.Index(len(c.linesOf(a[0]))) }),
		"CSV!CSVRead":    reading("000", readCSV),
	}
}

func message(err error) string {
	if fault, is := errors.AsType[*source.Error](err); is {
		return fault.Message
	}
	return err.Error()
}

func texts(ids []value.ID, text func(value.ID) string) []string {
	list := make([]string, len(ids))
	for i, id := range ids {
		list[i] = text(id)
	}
	return list
}

func environment(c *Call, _ Operands) value.ID {
	mark := c.Mark()
	for _, setting := range c.run.environ() {
		name, text, _ := strings.Cut(setting, "=")
		c.Push(c.String(name))
		c.Push(c.String(text))
	}
	record := c.PopPairs(mark)
	c.SetEnvironment(record)
	return record
}

func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > maxDataFile {
		return nil, errors.Join(err, fmt.Errorf("%s is not a file of at most %d MiB", path, maxDataFile>>20))
	}
	return io.ReadAll(textfile.NewReader(file))
}

func (c *Call) readOrFail(path value.ID) []byte {
	text, err := c.read(c.AsString(path))
	if err != nil {
		value.Failf("%v", err)
	}
	return text
}

// linesOf returns no lines for a missing file: specs ask that way whether to write a heading.
func (c *Call) linesOf(path value.ID) (lines []string) {
	text, err := c.read(c.AsString(path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		value.Failf("%v", err)
	}
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

func readCSV(c *Call, a Operands) value.ID {
	columns, mark := c.Sequence(a[0]), c.Mark()
	delimiter, err := regexp.Compile(c.AsString(a[1])) // a pattern, as in TLC
	if err != nil {
		value.Failf("bad delimiter: %v", err)
	}
	for number, line := range c.linesOf(a[2]) {
		cells, record := delimiter.Split(line, -1), c.Mark()
		if len(cells) < len(columns) {
			value.Failf("%s:%d has %d cells, not %d", c.AsString(a[2]), number+1, len(cells), len(columns))
		}
		for i, column := range columns {
			c.Push(column)
			c.Push(c.String(cells[i]))
		}
		c.Push(c.PopPairs(record))
	}
	return c.PopTuple(mark)
}

func writeFile(path string, flags int, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (c *Call) writeOrFail(path value.ID, flags int, data []byte) value.ID {
	name := c.AsString(path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), writeFile(name, os.O_CREATE|flags, data)); err != nil {
		value.Failf("%v", err)
	}
	return value.True
}

func serialize(c *Call, a Operands) value.ID {
	flags, options := 0, texts(c.Sequence(c.field(a[2], "openOptions")), c.AsString)
	if len(options) == 0 {
		flags = os.O_CREATE | os.O_TRUNC
	}
	for _, option := range options {
		flag, known := map[string]int{
			"WRITE": 0, "CREATE": os.O_CREATE, "CREATE_NEW": os.O_CREATE | os.O_EXCL, "APPEND": os.O_APPEND,
			"TRUNCATE_EXISTING": os.O_TRUNC, "SYNC": os.O_SYNC, "DSYNC": os.O_SYNC,
		}[option]
		flags |= flag
		if !known {
			value.Refusef("Serialize does not support the option %s", option)
		}
	}
	var data []byte
	switch format, charset := c.AsString(c.field(a[2], "format")), c.AsString(c.field(a[2], "charset")); {
	case !strings.EqualFold(charset, "UTF-8"):
		value.Refusef("Serialize supports the charset UTF-8, not %s", charset)
	case format == "TXT":
		data = []byte(c.AsString(a[0]))
	case format == "NDJSON":
		// Unlike TXT, this format gives TRUE or fails.
		if err := writeFile(c.AsString(a[1]), flags, c.jsonLines(a[0])); err != nil {
			value.Failf("%v", err)
		}
		return value.True
	default:
		value.Refusef("Serialize supports the formats TXT and NDJSON, not %s", format)
	}
	return c.outcome("", writeFile(c.AsString(a[1]), flags, data))
}

// outcome reports on a file in the form that IOExec reports on a program.
func (c *Call) outcome(stdout string, err error) value.ID {
	if err != nil {
		return c.exitRecord(1, "", err.Error())
	}
	return c.exitRecord(0, stdout, "")
}

func (c *Call) exitRecord(status int, stdout, stderr string) value.ID {
	return c.Import(tla.Record(map[string]tla.Value{"exitValue": tla.Int(status), "stdout": tla.String(stdout), "stderr": tla.String(stderr)}))
}

// fillTemplate knows the forms of Java's format strings that apply to text: %s, %2$s, %n and %%.
func fillTemplate(template string, parameters []string) string {
	next := 0
	return regexp.MustCompile(`%(\d+\$)?.?`).ReplaceAllStringFunc(template, func(form string) string {
		switch form {
		case "%%":
			return "%"
		case "%n":
			return "\n"
		case "%s":
			next++
			form = fmt.Sprintf("%%%d$s", next)
		}
		position, err := strconv.Atoi(strings.TrimSuffix(form[1:], "$s"))
		if err != nil || position < 1 || position > len(parameters) {
			value.Failf("cannot fill %s in %q from %d parameters", form, template, len(parameters))
		}
		return parameters[position-1]
	})
}

// execute runs a command, which is a template unless parameters is None.
func (c *Call) execute(variables, command, parameters value.ID) value.ID {
	words := texts(c.Sequence(command), c.AsString)
	if len(words) == 0 {
		value.Failf("the command is empty")
	}
	for i := 0; i < len(words) && parameters != value.None; i++ {
		words[i] = fillTemplate(words[i], texts(c.Sequence(parameters), c.AsString))
	}
	const patience = 50 * time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = 20 * patience
	cmd.Env = os.Environ()
	for _, name := range c.Members(c.Domain(variables)) {
		cmd.Env = append(cmd.Env, c.AsString(name)+"="+c.unquoted(c.Apply(variables, name)))
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Run() }()
	for {
		select {
		case err := <-done:
			c.Poll()
			if cmd.ProcessState == nil {
				value.Failf("%v", err)
			}
			return c.exitRecord(cmd.ProcessState.ExitCode(), stdout.String(), stderr.String())
		case <-time.After(patience):
			if c.run.Budget.Err() != nil {
				cancel()
			}
		}
	}
}
