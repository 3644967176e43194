package crun

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gompio/gompio/internal/conformance/trace"
)

const (
	tick      = 20 * time.Millisecond
	startTime = 10 * time.Minute // a launcher may have to wait for its nodes
	stopTime  = 2 * time.Second  // between asking a launcher to stop and killing it
)

// Ranks report through the launcher, on their standard error, and so never through the file system
// under test. They write records of 128 bytes, which a launcher forwards whole whether it goes by
// lines or by blocks: the marker, the rank in two digits, a kind, the payload and "$\n". The kind is
// '+' if the line goes on, '.' if it ends, and '~' for a tick that the rank spent running in one call.
const (
	marker       = "@gompio "
	payloadBytes = 128 - len(marker) - len("00+$\n")
)

// yielding asks ranks that wait to give up the processor, since they may outnumber the cores.
// The user's environment overrides it.
var yielding = []string{
	"OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_threads_pthreads_yield_strategy=nanosleep",
	"MPIR_CVAR_CH4_PROGRESS_THROTTLE=1", "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=16",
}

// A job is one launch, which runs the program's scenarios from first up to end.
type job struct {
	*Runner
	first, next, end int
	deliver          func(int, *trace.Trace)
	ranks            []rankState
	streams          [2]stream

	runs           map[int]*trace.Trace // until delivered
	library        string
	hints          map[string]string
	messages       []string // the first lines that are no records
	stall          stall
	ending         trace.Ending
	why, situation string // of the ending
}

type rankState struct {
	pid, scenario int
	line          []byte
	spun          bool
}

// A stream gathers one of the launcher's outputs.
type stream struct {
	mutex sync.Mutex
	text  []byte
}

func (s *stream) Write(text []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.text = append(s.text, text...)
	return len(text), nil
}

// take removes the whole lines.
func (s *stream) take() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	lines := string(s.text[:bytes.LastIndexByte(s.text, '\n')+1])
	s.text = s.text[len(lines):]
	return lines
}

func (r *Runner) runJob(ctx context.Context, ranks, first, end int, deliver func(int, *trace.Trace)) (*job, error) {
	j := &job{Runner: r, first: first, next: first, end: end, deliver: deliver, ranks: slices.Repeat([]rankState{{scenario: first}}, ranks),
		runs: map[int]*trace.Trace{}, hints: map[string]string{}}
	launcher := j.command()
	if err := launcher.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = launcher.Wait() // ProcessState has the outcome
		close(exited)
	}()
	err := j.watch(ctx, exited)
	if j.ending == trace.Crash {
		j.why = strings.Join(append([]string{fmt.Sprint("the launcher ended with ", launcher.ProcessState)}, j.messages...), "\n")
	}
	r.stopping.Go(func() { j.stop(launcher.Process.Pid, exited) })
	if err == nil && !j.started() {
		err = fmt.Errorf("%q did not start %d ranks, or does not forward their output: %s", r.Launch, ranks, j.why)
	}
	return j, err
}

func (j *job) command() *exec.Cmd {
	ranks := strconv.Itoa(len(j.ranks))
	var words []string
	for _, word := range j.launch {
		words = append(words, strings.ReplaceAll(word, RanksWord, ranks))
	}
	// Open MPI names a semaphore after a file's base name, and a killed job can leave it locked.
	prefix := filepath.Join(j.dir, rand.Text()[:10])
	alarm := strconv.Itoa(int(2*cmp.Or(j.Timeout, longestTimeout.idle).Seconds()) + 30)
	launcher := exec.Command(words[0], append(words[1:], j.program, prefix, ranks, alarm, strconv.Itoa(j.next), strconv.Itoa(j.end))...)
	launcher.Env = append(slices.Clone(yielding), os.Environ()...)
	launcher.Stdout, launcher.Stderr, launcher.WaitDelay = &j.streams[0], &j.streams[1], stopTime
	launcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return launcher
}

func (j *job) started() bool {
	return !slices.ContainsFunc(j.ranks, func(r rankState) bool { return r.pid == 0 })
}

// watch follows the ranks until the launcher exits or the job hangs.
func (j *job) watch(ctx context.Context, exited <-chan struct{}) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for j.ending == trace.Finished {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-exited:
			j.ending = trace.Crash // if anything is left to run
		case <-ticker.C:
			j.stall.idle += tick
		}
		if err := j.readOutput(); err != nil {
			return err
		}
		if j.situation = ""; j.stall.idle > 0 && j.next < min(j.end, len(j.cases)) {
			key, _ := j.cases[j.next].StuckAt(j.run(j.next))
			j.situation = j.cases[j.next].Situation(key)
		}
		expired := j.stall.idle > startTime
		if j.started() {
			expired = j.timeouts.expired(j.situation, j.stall, j.next > j.first)
		}
		if expired && j.ending == trace.Finished {
			j.ending, j.why = trace.Hang, fmt.Sprintf("no progress for %v", j.stall.idle)
		}
	}
	return nil
}

func (j *job) readOutput() error {
	const mostMessages = 6
	for line := range strings.Lines(j.streams[0].take() + j.streams[1].take()) {
		if _, record, found := strings.Cut(line, marker); found {
			if err := j.readRecord(strings.TrimRight(record, "\r\n")); err != nil {
				return fmt.Errorf("%q does not forward the ranks' output unchanged: %w", j.Launch, err)
			}
		} else if line = strings.Trim(line, "=-* \t\r\n"); line != "" && len(j.messages) < mostMessages {
			j.messages = append(j.messages, fmt.Sprintf("%.200s", strings.ToValidUTF8(line, "?")))
		}
	}
	for !slices.ContainsFunc(j.ranks, func(r rankState) bool { return r.scenario == j.next }) {
		run := j.run(j.next)
		if run.Ending == trace.Skipped {
			run.Detail = "needs MPI 3.1"
		}
		j.deliver(j.next, run)
		delete(j.runs, j.next)
		j.next++
	}
	return nil
}

func (j *job) readRecord(record string) error {
	number, err := strconv.ParseUint(record[:min(2, len(record))], 10, 8)
	if err != nil || int(number) >= len(j.ranks) || len(record) != len("00+$")+payloadBytes || !strings.HasSuffix(record, "$") {
		return fmt.Errorf("%.60q is not a whole record", record)
	}
	rank := &j.ranks[number]
	if record[2] == '~' {
		if rank.spun = true; !slices.ContainsFunc(j.ranks, func(r rankState) bool { return !r.spun }) {
			j.setStall(stall{j.stall.idle, j.stall.spun + tick})
		}
		return nil
	}
	if j.started() {
		j.timeouts.ended(j.stall)
	}
	j.setStall(stall{})
	if rank.line = append(rank.line, record[3:3+payloadBytes]...); record[2] == '+' {
		return nil
	}
	line := strings.TrimSpace(string(rank.line))
	rank.line = rank.line[:0]
	return j.readLine(rank, line)
}

func (j *job) setStall(s stall) {
	j.stall = s
	for i := range j.ranks {
		j.ranks[i].spun = false
	}
}

func (j *job) readLine(rank *rankState, line string) (err error) {
	switch keyword, rest, _ := strings.Cut(line, " "); keyword {
	case "pid":
		rank.pid, err = strconv.Atoi(rest)
	case "library":
		j.library, _, _ = strings.Cut(strings.Join(strings.Fields(strings.Replace(rest, "Version:", "", 1)), " "), ",")
	case "hint":
		key, value, _ := strings.Cut(rest, " ")
		j.hints[key] = value
	case "end":
		rank.scenario++
	default:
		err = j.run(rank.scenario).Add(line)
	}
	return err
}

func (j *job) run(index int) *trace.Trace {
	if j.runs[index] == nil {
		j.runs[index] = trace.New()
	}
	return j.runs[index]
}

// stop leaves no process of the job behind. Launchers put ranks in process groups of their own,
// so the local ones are killed by the ids that they reported. Remote ones are the launcher's to
// end, and failing that end themselves by their alarm.
func (j *job) stop(launcher int, exited <-chan struct{}) {
	_ = syscall.Kill(-launcher, syscall.SIGTERM) // fails if the group is empty already
	for _, rank := range j.ranks {
		// The id may be from another machine, or have been used again.
		if running, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", rank.pid)); strings.HasPrefix(filepath.Base(running), programPrefix(j.dir)) {
			_ = syscall.Kill(rank.pid, syscall.SIGKILL)
		}
	}
	select {
	case <-exited:
	case <-time.After(stopTime):
	}
	_ = syscall.Kill(-launcher, syscall.SIGKILL)
	<-exited
}
