package topology_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/topology"
)

// These tests need the operating system's help, so each runs itself again in a child process.

// childArgument is set in the child's environment.
const childArgument = "TOPOLOGY_TEST_CHILD"

func child(t *testing.T, argument string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childArgument+"="+argument)
	return cmd
}

func TestStoppedProcessAccusesNobody(t *testing.T) {
	if seed := os.Getenv(childArgument); seed != "" {
		runUntilStdinEnds(t, seed)
		return
	}
	if testing.Short() {
		t.Skip("it waits on real time")
	}
	t.Parallel()
	a := start(t, topology.Config{ID: "a"})
	b, c := start(t, seeded("b", a)), start(t, seeded("c", a))
	sleeper := child(t, a.Addr())
	stdin, err := sleeper.StdinPipe()
	must(t, err)
	stdout, err := sleeper.StdoutPipe()
	must(t, err)
	must(t, sleeper.Start())
	report := bufio.NewReader(stdout)
	_, err = report.ReadString('\n')
	must(t, err)
	watcher := a.Watch()

	must(t, sleeper.Process.Signal(syscall.SIGSTOP))
	// On a busy machine the nodes' clocks run at an eighth of the speed.
	awaitWithin(t, 16*failAfter, "the verdicts", func() bool {
		return len(a.Members()) == 3 && len(b.Members()) == 3 && len(c.Members()) == 3
	})
	awaitCluster(t, a, b, c)
	time.Sleep(3 * time.Second)
	must(t, sleeper.Process.Signal(syscall.SIGCONT))
	await(t, "its return", func() bool { return len(a.Members()) == 4 && len(a.Bridges()) == 3 })
	time.Sleep(grace + time.Second)
	events, _ := drain(watcher)
	if got := strings.Join(events, ", "); got != "UP a, UP b, UP c, UP z, DOWN z, UP z" {
		t.Errorf("a saw %s", got)
	}

	must(t, stdin.Close())
	rest, err := io.ReadAll(report)
	must(t, err)
	if err := sleeper.Wait(); err != nil {
		t.Errorf("the stopped process: %v\n%s", err, rest)
	}
}

// runUntilStdinEnds joins, says so, and fails if it ever sees a member go down.
func runUntilStdinEnds(t *testing.T, seed string) {
	z := start(t, topology.Config{ID: "z", Seeds: []string{seed}})
	watcher := z.Watch()
	await(t, "the bridges", func() bool { return len(z.Bridges()) == 3 })
	fmt.Println("joined")
	_, err := io.Copy(io.Discard, os.Stdin)
	must(t, err)
	if events, _ := drain(watcher); len(events) != 4 {
		t.Fatalf("it saw %v", events)
	}
}

// The child has a network namespace of its own, so no beacon can leave it.
func TestMulticastOnAChosenInterface(t *testing.T) {
	if os.Getenv(childArgument) != "" {
		discoverInNamespace(t)
		return
	}
	if _, err := exec.LookPath("ip"); err != nil {
		t.Skip("it needs the program ip")
	}
	t.Parallel()
	cmd := child(t, "namespace")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
	}
	var output strings.Builder
	cmd.Stdout = &output
	cmd.Args = append(cmd.Args, "-test.v")
	if err := cmd.Start(); err != nil {
		t.Skip("no network namespace can be made:", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	if strings.Contains(output.String(), "--- SKIP") {
		t.Skip(output.String())
	}
}

func discoverInNamespace(t *testing.T) {
	// The namespace has no default route, so only a chosen interface can work.
	for _, command := range []string{
		"link set lo up",
		"link add left type veth peer name right",
		"address add 192.0.2.1/24 dev left",
		"address add fe80::1/64 dev left nodad",
		"link set left up",
		"link set right up",
	} {
		if output, err := exec.CommandContext(t.Context(), "ip", strings.Fields(command)...).CombinedOutput(); err != nil {
			t.Skipf("ip %s: %v: %s", command, err, output)
		}
	}
	for _, discovery := range []topology.Discovery{
		{Listen: "[ff02::7946%left]:7001"},
		{Listen: "[ff02::7946]:7002", Interface: "left"},
		{Listen: "239.192.0.1:7003", Interface: "left"},
	} {
		config := topology.Config{Listen: "127.0.0.1:0", Open: true, Discovery: discovery}
		awaitCluster(t, start(t, config), start(t, config))
	}
	_, err := topology.Start(topology.Config{Listen: "127.0.0.1:0", Open: true, Discovery: topology.Discovery{Listen: "[ff02::7946%absent]:7001"}})
	if err == nil || !strings.Contains(err.Error(), `"absent"`) {
		t.Fatalf("an unknown interface gave %v", err)
	}
}
