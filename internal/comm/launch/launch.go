// Package launch starts the ranks of a job as processes on this machine, and recognises other launchers.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/pmi"
)

const (
	// MaxRanks is the most processes that Run starts.
	MaxRanks = 4096
	// DefaultGrace covers the 2 s in which ranks hear of a failure, and leaves time to close files.
	DefaultGrace = 5 * time.Second
	// killDelay is the time between asking the ranks to end and killing them.
	killDelay = 2 * time.Second
	// outputDelay bounds the wait for a rank's children that keep its output open.
	outputDelay = time.Second
	// socketDescriptor is the number that a child's first extra file gets.
	socketDescriptor = 3
)

// Job is a command to run as several ranks.
type Job struct {
	Ranks   int
	Command []string
	// Env is added to this process's environment.
	Env []string
	// Stdin goes to rank 0. Any of the three may be nil, for none.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Grace is how long the others may run after a rank has failed. Zero means DefaultGrace.
	Grace time.Duration
}

type exit struct {
	rank  int
	state *os.ProcessState
}

type failure struct {
	rank, status int
	at           time.Time
}

// supervisor is a running job.
type supervisor struct {
	Job
	server  *pmi.Server
	running map[int]int // process ids by rank
	sent    map[syscall.Signal]bool
	exits   chan exit

	failures   []failure
	terminated time.Time // when the grace ran out
}

// Run starts the ranks, serves them PMI-1, passes on signals, and returns when none is left. The status
// is that of the first rank to fail, with 128 added to the number of a fatal signal. An error means
// that the job could not start or that ctx ended.
func Run(ctx context.Context, job Job) (status int, err error) {
	if job.Ranks < 1 || job.Ranks > MaxRanks {
		return 0, fmt.Errorf("cannot start %d ranks: the number must be from 1 to %d", job.Ranks, MaxRanks)
	}
	if len(job.Command) == 0 {
		return 0, errors.New("there is no command to run")
	}
	stallTime, err := backend.StallTime()
	if err != nil {
		return 0, err
	}
	// The kernel kills the ranks when the thread that started them ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	signals := make(chan os.Signal, 16)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGTSTP, unix.SIGCONT} {
		if !signal.Ignored(s) { // Under nohup the ranks inherit that.
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)

	s := newSupervisor(job)
	defer s.server.Close()
	for rank := range job.Ranks {
		if err := s.start(rank); err != nil {
			s.signal(unix.SIGKILL)
			for range len(s.running) {
				<-s.exits
			}
			return 0, fmt.Errorf("start rank %d: %w", rank, err)
		}
	}
	return s.supervise(ctx, signals, stallTime)
}

func newSupervisor(job Job) *supervisor {
	if job.Grace == 0 {
		job.Grace = DefaultGrace
	}
	var turn sync.Mutex
	job.Stdout, job.Stderr = inTurns(job.Stdout, &turn), inTurns(job.Stderr, &turn)
	return &supervisor{
		Job: job, server: pmi.NewServer(job.Ranks),
		running: map[int]int{}, sent: map[syscall.Signal]bool{}, exits: make(chan exit),
	}
}

func (s *supervisor) start(rank int) error {
	socket, err := s.server.Connect(rank)
	if err != nil {
		return err
	}
	defer socket.Close()
	cmd := exec.Command(s.Command[0], s.Command[1:]...)
	cmd.Env, cmd.ExtraFiles = s.environment(rank), []*os.File{socket}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.Stdout, s.Stderr, outputDelay
	cmd.SysProcAttr = ownProcessGroup()
	if rank == 0 {
		if err := s.connectInput(cmd); err != nil {
			return err
		}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running[rank] = cmd.Process.Pid
	go func() {
		_ = cmd.Wait()                                // The state says how it ended.
		_ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) // It fails if the rank left no child, as usual.
		s.exits <- exit{rank, cmd.ProcessState}
	}()
	return nil
}

func (s *supervisor) environment(rank int) []string {
	env := os.Environ()
	if NamedProvider() == "" {
		// A program built with the tag mpi would otherwise choose an MPI that may not speak PMI-1.
		env = append(env, ProviderVariable+"=shm")
	}
	return append(append(env, s.Env...),
		fmt.Sprint(pmi.DescriptorVariable, "=", socketDescriptor),
		fmt.Sprint(pmi.RankVariable, "=", rank),
		fmt.Sprint(LocalRanksVariable, "=", s.Ranks),
		fmt.Sprint(pmi.SizeVariable, "=", s.Ranks))
}

// connectInput passes a file on as it is. A terminal would stop a rank that read it, because the rank
// is in a process group of its own, so its input is copied.
func (s *supervisor) connectInput(cmd *exec.Cmd) error {
	file, isFile := s.Stdin.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		cmd.Stdin = s.Stdin
		return nil
	}
	if foreground, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP); err != nil || foreground != syscall.Getpgrp() {
		return nil // Reading would stop a job that runs in the background.
	}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		defer pipe.Close()
		_, _ = io.Copy(pipe, file) // It fails when the rank has ended.
	}()
	return nil
}

func (s *supervisor) supervise(ctx context.Context, signals <-chan os.Signal, stallTime time.Duration) (_ int, err error) {
	var terminate, kill <-chan time.Time
	cancelled, interrupted := ctx.Done(), false
	stallCheck, absent := time.Tick(stallTime), []int(nil)
	for len(s.running) > 0 {
		select {
		case e := <-s.exits:
			delete(s.running, e.rank)
			if s.note(e) && terminate == nil {
				terminate = time.After(s.Grace)
			}
		case received := <-signals:
			s.forward(received.(syscall.Signal), interrupted)
			interrupted = interrupted || received == unix.SIGINT
		case <-cancelled:
			err, cancelled = context.Cause(ctx), nil
			s.signal(unix.SIGTERM)
			kill = time.After(killDelay)
		case <-terminate:
			s.terminated = time.Now()
			s.say("ending the %d rank(s) still running %v after that", len(s.running), s.Grace)
			s.signal(unix.SIGTERM)
			kill = time.After(killDelay)
		case <-stallCheck:
			before := absent
			if absent = s.server.Absent(); len(absent) > 0 && slices.Equal(absent, before) {
				backend.WarnAbsent("the start of the job", stallTime, absent)
				stallCheck = nil
			}
		case <-kill:
			s.signal(unix.SIGKILL)
		}
	}
	return s.status(), err
}

// note records a rank's end, and reports whether it failed. A rank that a signal from elsewhere
// ended has printed nothing, so it is named even if it is not the first.
func (s *supervisor) note(e exit) bool {
	code, how := describe(e.state)
	if code == 0 {
		return false
	}
	if len(s.failures) == 0 || s.crashed(e.state) {
		s.say("rank %d %s", e.rank, how)
	}
	s.failures = append(s.failures, failure{e.rank, code, time.Now()})
	return true
}

// status is that of the first rank to fail by itself. Processes are not reaped in the order in which
// they failed, and one that only heard of another's failure may well be quicker to exit.
func (s *supervisor) status() int {
	var first failure
	for _, f := range s.failures {
		lost, bystander := s.server.Outcome(f.rank)
		if !lost.IsZero() && lost.Before(f.at) {
			f.at = lost
		}
		own := !bystander && (s.terminated.IsZero() || f.at.Before(s.terminated))
		if own && (first.status == 0 || f.at.Before(first.at)) {
			first = f
		}
	}
	if first.status == 0 && len(s.failures) > 0 {
		first = s.failures[0]
	}
	return first.status
}

func (s *supervisor) forward(received syscall.Signal, interruptedBefore bool) {
	if received == unix.SIGINT && interruptedBefore {
		received = unix.SIGKILL
	}
	s.signal(received)
	if received == unix.SIGTSTP {
		_ = unix.Kill(os.Getpid(), unix.SIGSTOP) // A process may always signal itself.
	}
}

// crashed reports whether a signal that did not come from here ended a rank.
func (s *supervisor) crashed(state *os.ProcessState) bool {
	if state == nil {
		return false
	}
	wait := state.Sys().(syscall.WaitStatus)
	return wait.Signaled() && !s.sent[wait.Signal()]
}

func (s *supervisor) signal(which syscall.Signal) {
	s.sent[which] = true
	for _, process := range s.running {
		_ = unix.Kill(-process, which) // It fails if the rank has just ended.
	}
}

func (s *supervisor) say(format string, args ...any) {
	if s.Stderr != nil {
		fmt.Fprintf(s.Stderr, "gompio run: "+format+"\n", args...)
	}
}

func describe(state *os.ProcessState) (status int, how string) {
	if state == nil {
		return 1, "could not be waited for"
	}
	if wait := state.Sys().(syscall.WaitStatus); wait.Signaled() {
		return 128 + int(wait.Signal()), "was killed by " + unix.SignalName(wait.Signal())
	}
	return state.ExitCode(), fmt.Sprint("exited with status ", state.ExitCode())
}

// inTurns makes a writer safe for all ranks at once. A file is, and the ranks get it directly.
func inTurns(w io.Writer, turn *sync.Mutex) io.Writer {
	if _, isFile := w.(*os.File); isFile || w == nil {
		return w
	}
	return &lockedWriter{w, turn}
}

type lockedWriter struct {
	writer io.Writer
	turn   *sync.Mutex
}

func (w *lockedWriter) Write(data []byte) (int, error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	return w.writer.Write(data)
}
