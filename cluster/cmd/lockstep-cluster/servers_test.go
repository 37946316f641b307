//go:build linux

package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/lockstep/lockstep/internal/freeport"
	"github.com/lockstep/lockstep/internal/need"
)

// asProgram makes the test binary act as lockstep-cluster, which saves linking another.
const asProgram = "LOCKSTEP_CLUSTER_AS_PROGRAM"

const (
	accessKey = "test-access-key"
	secretKey = "test-secret-key"
	patience  = 3 * time.Minute // for anything, on a slow and loaded machine
)

// All tests share one server of each kind, which starts when the first needs it.
var (
	scratch                       string
	temporalServer, seaweedServer server
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(execute(&holder{}))
	}
	scratch = must(os.MkdirTemp("", "cluster"))
	for _, setting := range cleanEnvironment() { // for the tests that open a store themselves
		name, text, _ := strings.Cut(setting, "=")
		must(0, os.Setenv(name, text))
	}
	defer os.RemoveAll(scratch)
	m.Run()
	temporalServer.kill()
	seaweedServer.kill()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// cleanEnvironment has none of the user's settings for Temporal or AWS, and lets nothing look for others.
func cleanEnvironment() []string {
	return []string{
		"HOME=" + scratch, "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey,
	}
}

// process is a program that a test has started.
type process struct {
	*exec.Cmd
	stdout, stderr lockedText
	ended          chan struct{}
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(text)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func start(cmd *exec.Cmd) *process {
	p := &process{Cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // if the tests panic
	must(0, cmd.Start())
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended
		close(p.ended)
	}()
	return p
}

func (p *process) kill() {
	if p != nil {
		_ = p.Process.Kill() // it may have ended
		<-p.ended
	}
}

func (p *process) said() string { return p.stdout.String() + p.stderr.String() }

// await returns once a condition holds, or with an error if the process has ended without it.
func (p *process) await(condition func() bool) error {
	for deadline := time.After(patience); !condition(); {
		select {
		case <-p.ended:
			if condition() {
				return nil
			}
			return fmt.Errorf("%s ended first:\n%s", p.Args, p.said())
		case <-deadline:
			return fmt.Errorf("gave up on %s:\n%s", p.Args, p.said())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

type server struct {
	*process
	once    sync.Once
	err     error
	address string
}

// launch starts a server on loopback. Its arguments can ask for free ports, the first of which is its address.
func (s *server) launch(program string, args func(port func() string) []string, isReady func() bool) error {
	return freeport.Retry(func() error {
		var listeners []net.Listener
		cmd := exec.Command(program, args(func() string {
			listeners = append(listeners, must(net.Listen("tcp", "127.0.0.1:0")))
			return fmt.Sprint(listeners[len(listeners)-1].Addr().(*net.TCPAddr).Port)
		})...)
		s.address = listeners[0].Addr().String()
		for _, listener := range listeners {
			listener.Close()
		}
		cmd.Dir, cmd.Env = must(os.MkdirTemp(scratch, "server")), cleanEnvironment()
		s.process = start(cmd)
		return s.await(isReady)
	})
}

// temporal is the tests' own view of the server.
var temporal client.Client

func isTemporalReady() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	options := client.Options{HostPort: temporalServer.address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}
	dialled, err := client.DialContext(ctx, options)
	if err != nil {
		return false
	}
	if _, err := dialled.DescribeWorkflow(ctx, "none", ""); !strings.Contains(fmt.Sprint(err), "workflow not found") {
		dialled.Close()
		return false
	}
	temporal = dialled
	return true
}

func needTemporal(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts servers")
	}
	program := need.Program(t, "temporal")
	temporalServer.once.Do(func() {
		// Only the web UI, which --headless leaves out, looks for updates.
		temporalServer.err = temporalServer.launch(program, func(port func() string) []string {
			return []string{
				"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port(), "--db-filename", "temporal.db",
				"--sqlite-pragma", "synchronous=off", "--dynamic-config-value", "frontend.enableServerVersionCheck=false",
			}
		}, isTemporalReady)
	})
	if temporalServer.err != nil {
		t.Fatal(temporalServer.err)
	}
}

// restartTemporal kills the server, and starts it on the same database once meanwhile has returned.
func restartTemporal(t *testing.T, meanwhile func()) {
	old := temporalServer.process
	old.kill()
	defer func() {
		cmd := exec.Command(old.Path, old.Args[1:]...)
		cmd.Dir, cmd.Env = old.Dir, old.Env
		temporalServer.process = start(cmd)
		if err := temporalServer.await(isTemporalReady); err != nil {
			t.Fatal(err)
		}
	}()
	meanwhile()
}

// needBucket returns the URL of a part of a bucket that is the test's own.
func needBucket(t *testing.T) string {
	program := need.Program(t, "weed")
	seaweedServer.once.Do(func() {
		seaweedServer.err = seaweedServer.launch(program, func(port func() string) []string {
			args := []string{
				"server", "-s3", "-s3.port=" + port(), "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-master.telemetry=false",
				"-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-master.peers=none", "-volume.minFreeSpace=0",
				"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
			}
			for _, name := range []string{"s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"} {
				args = append(args, "-"+name+"="+port())
			}
			return args
		}, func() bool { return makeBucket() == nil })
	})
	if seaweedServer.err != nil {
		t.Fatal(seaweedServer.err)
	}
	return "s3://states?use_path_style=true&endpoint=http://" + seaweedServer.address + "&prefix=" + t.Name() + "/"
}

// makeBucket succeeds once the bucket takes a file. For some 15 seconds after it has started, SeaweedFS
// fails writes or keeps them waiting, and may carry them out long after their writers have gone.
func makeBucket() error {
	s3Client := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: new("http://" + seaweedServer.address), UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, _ = s3Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("states")}) // an earlier try may have made it
	// A tiny file would need no volume.
	body := strings.NewReader(strings.Repeat("x", 64<<10))
	_, err := s3Client.PutObject(ctx, &s3.PutObjectInput{Bucket: new("states"), Key: new("ready"), Body: body})
	return err
}
