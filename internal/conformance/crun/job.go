package crun

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gompio/gompio/internal/conformance/scenario"
	"github.com/gompio/gompio/internal/conformance/trace"
)

const (
	probe        = -1 // in a job's list, in place of a scenario
	pollInterval = 20 * time.Millisecond
	startTime    = 10 * time.Minute // a launcher may have to wait for its nodes
	stopTime     = 2 * time.Second  // between asking a launcher to stop and killing it
)

// yielding asks ranks that wait to give up the processor, since they may outnumber the cores.
// The user's environment overrides it.
var yielding = []string{
	"OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_threads_pthreads_yield_strategy=nanosleep",
	"MPIR_CVAR_CH4_PROGRESS_THROTTLE=1", "MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=16",
}

// A job is one launch. Each rank appends to a trace file, which the job follows.
type job struct {
	*Runner
	prefix  string
	queue   []int
	deliver func(int, *trace.Trace)
	ranks   []follower

	runs        map[int]*trace.Trace // by place in the queue, until delivered
	finished    int
	library     string
	hints       map[string]string
	ending      trace.Ending
	explanation string
}

type follower struct {
	offset     int64
	pid, ended int
}

func (r *Runner) runJob(ctx context.Context, ranks int, queue []int, deliver func(int, *trace.Trace)) (*job, error) {
	// Open MPI names a semaphore after a file's base name, and a killed job can leave it locked.
	prefix := filepath.Join(r.scratch, rand.Text()[:10])
	j := &job{Runner: r, prefix: prefix, queue: queue, deliver: deliver,
		ranks: make([]follower, ranks), runs: map[int]*trace.Trace{}, hints: map[string]string{}}
	launcher, err := j.start()
	if err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = launcher.Wait() // ProcessState has the outcome
		close(exited)
	}()
	err = j.watch(ctx, exited)
	j.stop(launcher.Process.Pid, exited)
	if j.ending == trace.Hang {
		j.explanation = fmt.Sprintf("no progress for %v", r.patience.with(j.current()))
	} else {
		j.explanation = fmt.Sprintf("the launcher ended with %v%s", launcher.ProcessState, j.output())
	}
	if err == nil && !j.started() {
		err = fmt.Errorf("%q did not start %d ranks: %s", r.Launch, ranks, j.explanation)
	}
	return j, err
}

func (j *job) start() (*exec.Cmd, error) {
	if err := os.WriteFile(j.prefix+".list", []byte(strings.Trim(fmt.Sprint(j.queue), "[]")), 0o644); err != nil {
		return nil, err
	}
	for rank := range j.ranks { // made here, so that no NFS client remembers them as missing
		if err := os.WriteFile(j.tracePath(rank), nil, 0o644); err != nil {
			return nil, err
		}
	}
	log, err := os.Create(j.prefix + ".log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ranks := strconv.Itoa(len(j.ranks))
	var words []string
	for _, word := range j.launch {
		words = append(words, strings.ReplaceAll(word, RanksWord, ranks))
	}
	alarm := strconv.Itoa(int(2*j.patience.longest().Seconds()) + 30)
	launcher := exec.Command(words[0], append(words[1:], j.program(), j.prefix, ranks, alarm)...)
	launcher.Env = append(slices.Clone(yielding), os.Environ()...)
	launcher.Stdout, launcher.Stderr = log, log
	launcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return launcher, launcher.Start()
}

func (j *job) tracePath(rank int) string { return fmt.Sprintf("%s.trace%d", j.prefix, rank) }

func (j *job) started() bool {
	return !slices.ContainsFunc(j.ranks, func(f follower) bool { return f.pid == 0 })
}

// watch follows the ranks until the launcher exits or nothing happens for too long. Time is
// counted in polls, so that it stands still while this process is stopped or starved.
func (j *job) watch(ctx context.Context, exited <-chan struct{}) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for idle := time.Duration(0); j.ending == trace.Finished; idle += pollInterval {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-exited:
			j.ending = trace.Crash // if anything is left to run
		case <-ticker.C:
		}
		running := j.started()
		progressed, err := j.poll()
		if err != nil {
			return err
		}
		if progressed && running {
			j.patience.longestPause = max(j.patience.longestPause, idle)
		}
		if progressed {
			idle = 0
		}
		if j.ending == trace.Finished && (running && idle > j.patience.with(j.current()) || idle > startTime) {
			j.ending = trace.Hang
		}
	}
	return nil
}

// current is the earliest call that has not returned, or nil outside the scenarios.
func (j *job) current() *scenario.Op {
	if j.finished == len(j.queue) || j.queue[j.finished] == probe {
		return nil
	}
	c := j.cases[j.queue[j.finished]]
	if key, stuck := c.StuckAt(j.run(j.finished)); stuck {
		return c.Steps[key.Step].Ops[key.Rank]
	}
	return nil
}

func (j *job) poll() (progressed bool, _ error) {
	ended := len(j.queue)
	for rank := range j.ranks {
		f := &j.ranks[rank]
		text, err := newLines(j.tracePath(rank), f.offset)
		if err != nil {
			return false, err
		}
		for line := range strings.Lines(text) {
			if err := j.read(f, strings.TrimSpace(line)); err != nil {
				return false, err
			}
		}
		f.offset += int64(len(text))
		progressed, ended = progressed || text != "", min(ended, f.ended)
	}
	for ; j.finished < ended; j.finished++ {
		run := j.run(j.finished)
		if run.Ending == trace.Skipped {
			run.Detail = "needs MPI 3.1"
		}
		j.deliver(j.queue[j.finished], run)
		delete(j.runs, j.finished)
	}
	return progressed, nil
}

// newLines reads the whole lines of a file from an offset on.
func newLines(name string, offset int64) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.NewSectionReader(file, offset, 1<<30))
	return string(data[:bytes.LastIndexByte(data, '\n')+1]), err
}

func (j *job) run(place int) *trace.Trace {
	if j.runs[place] == nil {
		j.runs[place] = trace.New()
	}
	return j.runs[place]
}

func (j *job) read(f *follower, line string) (err error) {
	switch keyword, rest, _ := strings.Cut(line, " "); keyword {
	case "pid":
		f.pid, err = strconv.Atoi(rest)
	case "library":
		j.library, _, _ = strings.Cut(strings.Join(strings.Fields(strings.Replace(rest, "Version:", "", 1)), " "), ",")
	case "hint":
		key, value, _ := strings.Cut(rest, " ")
		j.hints[key] = value
	case "begin":
	case "end":
		f.ended++
	default:
		err = j.run(f.ended).Add(line)
	}
	return err
}

// unfinished is the trace of the scenario in which the job ended.
func (j *job) unfinished() *trace.Trace {
	run := j.run(j.finished)
	run.Ending, run.Detail = j.ending, j.explanation
	return run
}

// stop leaves no process of the job behind. Launchers put ranks in process groups of their own,
// so the local ones are killed by the ids that they reported. Remote ones are the launcher's to
// end, and failing that end themselves by their alarm.
func (j *job) stop(launcher int, exited <-chan struct{}) {
	select {
	case <-exited:
	default:
		_ = syscall.Kill(-launcher, syscall.SIGTERM)
		j.killRanks()
		select {
		case <-exited:
		case <-time.After(stopTime):
		}
	}
	_ = syscall.Kill(-launcher, syscall.SIGKILL) // fails if the group is empty already
	j.killRanks()
	<-exited
}

func (j *job) killRanks() {
	program, err := os.Stat(j.program())
	for _, f := range j.ranks {
		// The id may be from another machine, or have been used again.
		running, gone := os.Stat(fmt.Sprintf("/proc/%d/exe", f.pid))
		if err == nil && gone == nil && os.SameFile(program, running) {
			_ = syscall.Kill(f.pid, syscall.SIGKILL)
		}
	}
}

// output gives the first lines that the job printed.
func (j *job) output() (text string) {
	const mostLines = 6
	log, _ := newLines(j.prefix+".log", 0)
	for line := range strings.Lines(log) {
		if line = strings.Trim(line, "=-* \t\r\n"); line != "" && strings.Count(text, "\n") < mostLines {
			text += fmt.Sprintf("\n%.200s", strings.ToValidUTF8(line, "?"))
		}
	}
	return text
}
