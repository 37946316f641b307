//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/internal/tlc"
)

// outcome is what one run of either checker found and cost.
type outcome struct {
	Result      string `json:"result"`
	Violated    string `json:"violated"`
	Error       string `json:"error"`
	Distinct    int    `json:"distinct"`
	TraceLength int    `json:"trace_length"`
	wall        time.Duration
	peak        int64 // bytes resident
}

// noVerdict is the result of a run that crashed, hung or could not start.
const noVerdict = "no verdict"

func (s settings) runLockstep(ctx context.Context, r row) outcome {
	config, err := filepath.Abs(filepath.Join(s.specs, r.config))
	if err != nil {
		return outcome{Result: noVerdict, Error: err.Error()}
	}
	args := []string{s.lockstep, "check", filepath.Base(r.spec), "--json", "--config", config, "--workers", strconv.Itoa(s.workers)}
	for _, lib := range s.lib {
		args = append(args, "--lib", lib)
	}
	got, stdout, err := s.measure(ctx, filepath.Dir(filepath.Join(s.specs, r.spec)), args)
	if json.Unmarshal(stdout, &got) != nil {
		got.Result, got.Error = noVerdict, fmt.Sprint(err)
	}
	return got
}

// runTLC works in a folder of links to the spec's files, because TLC writes beside the spec.
func (s settings) runTLC(ctx context.Context, r row) outcome {
	fail := func(err error) outcome { return outcome{Result: noVerdict, Error: err.Error()} }
	folder, err := os.MkdirTemp("", "lockstep-tlc-")
	if err != nil {
		return fail(err)
	}
	defer os.RemoveAll(folder)
	config, err := filepath.Abs(filepath.Join(s.specs, r.config))
	if err = errors.Join(err, linkFiles(folder, filepath.Dir(filepath.Join(s.specs, r.spec)))); err != nil {
		return fail(err)
	}
	cost, stdout, exit := s.measure(ctx, folder, []string{
		"sh", "-c", s.tlc + ` "$@"`, "tlc", "-metadir", filepath.Join(folder, "states"),
		"-workers", strconv.Itoa(s.workers), "-config", config, filepath.Base(r.spec),
	})
	result, err := tlc.Parse(stdout)
	if err != nil {
		return fail(errors.Join(exit, err))
	}
	return outcome{Result: string(result.Verdict), Error: result.Message, Distinct: result.Distinct, TraceLength: result.TraceLength, wall: cost.wall, peak: cost.peak}
}

func linkFiles(into, from string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if entry.Name() != "states" {
			err = errors.Join(err, os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(into, entry.Name())))
		}
	}
	return err
}

// measure runs a whole process, and returns its cost and standard output.
func (s settings) measure(ctx context.Context, folder string, args []string) (outcome, []byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("stopped after %s", s.timeout))
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = folder
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	start := time.Now()
	err := cmd.Run()
	cost := outcome{wall: time.Since(start)}
	if cmd.ProcessState != nil {
		cost.peak = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
		if runtime.GOOS != "darwin" { // elsewhere it is in KiB
			cost.peak *= 1024
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if err != nil {
		first, _, _ := strings.Cut(stderr.String(), "\n")
		err = fmt.Errorf("%w: %s", err, first)
	}
	return cost, stdout.Bytes(), err
}
