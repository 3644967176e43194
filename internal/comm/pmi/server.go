package pmi

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// Server is the launcher's end, for ranks on one machine.
type Server struct {
	size     int
	sessions sync.WaitGroup

	mu      sync.Mutex
	sockets []*os.File
	values  map[string]string
	waiting map[int]io.Writer // the ranks in the barrier
	gone    int               // the first rank that hung up, or -1
	lost    map[int]time.Time
}

// NewServer returns a server for so many ranks.
func NewServer(size int) *Server {
	return &Server{size: size, gone: -1, lost: map[int]time.Time{},
		waiting: map[int]io.Writer{}, values: map[string]string{mappingKey: fmt.Sprintf("(vector,(0,1,%d))", size)}}
}

// Connect starts serving a rank and returns the socket to give it. The caller closes that.
func (s *Server) Connect(rank int) (*os.File, error) {
	syscall.ForkLock.RLock() // No child may start before the descriptors are marked.
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(pair[1])
	theirs := os.NewFile(uintptr(pair[1]), "a rank's socket")
	ours, err := pollable(pair[0])
	if err != nil {
		return nil, errors.Join(err, theirs.Close(), syscall.Close(pair[0]))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sockets = append(s.sockets, ours)
	s.sessions.Go(func() {
		defer ours.Close()
		s.serve(rank, ours)
	})
	return theirs, nil
}

// Close hangs up on all ranks.
func (s *Server) Close() {
	s.mu.Lock()
	sockets := s.sockets
	s.mu.Unlock()
	for _, socket := range sockets {
		socket.Close()
	}
	s.sessions.Wait()
}

// serve answers until the rank hangs up or says something that is not PMI.
func (s *Server) serve(rank int, socket io.ReadWriter) {
	reader := newReader(socket)
	for finalized := false; ; {
		request, err := readLine(reader)
		if err != nil || request["cmd"] == "abort" {
			s.hangUp(rank, finalized)
			return
		}
		finalized = request["cmd"] == "finalize"
		if request["cmd"] == "barrier_in" {
			s.enterBarrier(rank, socket)
		} else {
			fmt.Fprintln(socket, s.reply(request))
		}
	}
}

func (s *Server) reply(request line) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch request["cmd"] {
	case "init":
		if request["pmi_version"] != "1" {
			return "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=-1"
		}
		return "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0"
	case "get_maxes":
		return fmt.Sprintf("cmd=maxes rc=0 kvsname_max=%d keylen_max=%d vallen_max=%d", maxName, maxKey, maxValue)
	case "get_appnum":
		return "cmd=appnum rc=0 appnum=0"
	case "get_universe_size":
		return fmt.Sprintf("cmd=universe_size rc=0 size=%d", s.size)
	case "get_my_kvsname":
		return fmt.Sprintf("cmd=my_kvsname rc=0 kvsname=%s%d", ownStorePrefix, os.Getpid())
	case "put":
		if request["key"] == "" || len(request["key"]) > maxKey || len(request["value"]) > maxValue {
			return "cmd=put_result rc=-1 msg=bad_key_or_value"
		}
		s.values[request["key"]] = request["value"]
		return "cmd=put_result rc=0"
	case "get":
		if value, ok := s.values[request["key"]]; ok {
			return "cmd=get_result rc=0 value=" + value
		}
		return "cmd=get_result rc=-1 msg=key_not_found"
	case "finalize":
		return "cmd=finalize_ack rc=0"
	}
	return "cmd=error rc=-1 msg=unsupported_command"
}

func (s *Server) enterBarrier(rank int, socket io.Writer) {
	s.mu.Lock()
	s.waiting[rank] = socket
	s.mu.Unlock()
	s.releaseBarrier()
}

// Absent lists the ranks that others are waiting for in a barrier.
func (s *Server) Absent() (ranks []int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for rank := range s.size {
		if len(s.waiting) > 0 && s.waiting[rank] == nil {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// Outcome says when a rank hung up without finalizing, if it has, and whether it reported that it
// failed only because of another.
func (s *Server) Outcome(rank int) (lost time.Time, bystander bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, bystander = s.values[fmt.Sprint(bystanderKey, rank)]
	return s.lost[rank], bystander
}

func (s *Server) hangUp(rank int, finalized bool) {
	s.mu.Lock()
	if !finalized {
		s.lost[rank] = time.Now()
	}
	if s.gone < 0 {
		s.gone = rank
	}
	s.mu.Unlock()
	s.releaseBarrier()
}

// releaseBarrier lets the waiting ranks go if all have come, or if one never will.
func (s *Server) releaseBarrier() {
	s.mu.Lock()
	reply := "cmd=barrier_out rc=0"
	if s.gone >= 0 {
		reply = fmt.Sprintf("cmd=barrier_out rc=-1 msg=a_rank_has_ended gone=%d", s.gone)
	}
	var released map[int]io.Writer
	if s.gone >= 0 || len(s.waiting) == s.size {
		released, s.waiting = s.waiting, map[int]io.Writer{}
	}
	s.mu.Unlock()
	for _, socket := range released {
		fmt.Fprintln(socket, reply)
	}
}
