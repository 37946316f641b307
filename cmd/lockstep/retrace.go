package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/checker/verdict"
)

// Saving every step before it is taken would slow each run for the sake of a rare
// crash. So a check that crashed is run once more, and only that run saves ahead.

const (
	retraceVariable = "LOCKSTEP_RETRACE" // the ID of the check
	aheadFolder     = "ahead"            // in that run's temporary folder
	retraceTime     = 30 * time.Second
)

// retrace returns the trace or schedule on which a check crashes again, if it does.
// It spares real servers, where a crash skips the cleanup.
func retrace(ctx context.Context, c verdict.Check, o checker.Options) map[string][]byte {
	if o.Real || o.Out == "" || c.Stage != verdict.StageConformance && c.Stage != verdict.StageHistories {
		return nil
	}
	dir, err := os.MkdirTemp("", "lockstep-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(ctx, retraceTime)
	defer cancel()
	name := filepath.Join(dir, "journal")
	child, err := again(ctx, name)
	if err != nil {
		return nil
	}
	child.Env = append(child.Env, retraceVariable+"="+c.ID())
	_ = server.RunTied(child) // the journal says how it ended
	if _, ended := readJournal(name); ended || ctx.Err() != nil {
		return nil
	}
	kept := map[string][]byte{}
	files, _ := os.ReadDir(filepath.Join(dir, aheadFolder))
	for _, file := range files {
		kept[file.Name()], _ = os.ReadFile(filepath.Join(dir, aheadFolder, file.Name()))
	}
	return kept
}

// retracing returns the check that this process is to retrace, if any, and sets the options for it.
func retracing(o *checker.Options) (id string) {
	if id = os.Getenv(retraceVariable); id == "" {
		return ""
	}
	dir := filepath.Join(os.TempDir(), aheadFolder)
	_ = os.Mkdir(dir, 0o700) // like the files, it only adds detail to a crash
	o.Ahead = func(name string, data []byte) {
		// Renaming keeps a crash from leaving half a file.
		if os.WriteFile(dir+".new", data, 0o600) == nil {
			_ = os.Rename(dir+".new", filepath.Join(dir, name))
		}
	}
	return id
}
