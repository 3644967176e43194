package pmi

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/diag"
)

const (
	// finalizeTime bounds the wait for a launcher that does not acknowledge the end.
	finalizeTime = 5 * time.Second
	// reportTime bounds each step of telling the launcher of a failure.
	reportTime = time.Second
)

// Client is a rank's connection to its launcher. It is a backend.Store.
type Client struct {
	rank, size int
	store      string

	mu     sync.Mutex
	socket *os.File
	reader *bufio.Reader
	unread int // replies to requests that were given up
}

// Connect takes over the descriptor that the environment names.
func Connect(ctx context.Context) (*Client, error) {
	var numbers [3]int
	for i, name := range []string{DescriptorVariable, RankVariable, SizeVariable} {
		n, err := strconv.Atoi(strings.TrimSpace(os.Getenv(name)))
		if err != nil || n < 0 {
			return nil, fmt.Errorf("the launcher set %s to %q, which is not a number", name, os.Getenv(name))
		}
		numbers[i] = n
	}
	return Open(ctx, numbers[0], numbers[1], numbers[2])
}

// Open takes over a socket to a launcher.
func Open(ctx context.Context, descriptor, rank, size int) (*Client, error) {
	if rank < 0 || rank >= size || size > MaxRanks {
		return nil, fmt.Errorf("the launcher says that this is rank %d of %d", rank, size)
	}
	if _, err := unix.Getpeername(descriptor); err != nil {
		return nil, fmt.Errorf("%s=%d is no connection to a launcher (%w); if a rank started this program, unset the variable for it",
			DescriptorVariable, descriptor, err)
	}
	socket, err := pollable(descriptor)
	if err != nil {
		return nil, err
	}
	c := &Client{rank: rank, size: size, socket: socket, reader: newReader(socket)}
	var reply line
	if _, err = c.ask(ctx, "response_to_init", "cmd=init pmi_version=1 pmi_subversion=1"); err == nil {
		reply, err = c.ask(ctx, "my_kvsname", "cmd=get_my_kvsname")
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	c.store = reply["kvsname"]
	return c, nil
}

// pollable returns a file whose reads can be interrupted, and that no child inherits.
func pollable(descriptor int) (*os.File, error) {
	unix.CloseOnExec(descriptor)
	if err := unix.SetNonblock(descriptor, true); err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(descriptor), "the launcher's socket"), nil
}

func (c *Client) ownLauncher() bool { return strings.HasPrefix(c.store, ownStorePrefix) }

// replyError is a reply whose return code is not 0.
type replyError struct{ reply line }

func (r replyError) Error() string {
	return fmt.Sprintf("refused with code %s: %s", r.reply["rc"], r.reply["msg"])
}

func (c *Client) ask(ctx context.Context, replyName, request string) (line, error) {
	reply, err := c.roundTrip(ctx, request)
	switch {
	case err != nil:
	case reply["cmd"] != replyName:
		err = fmt.Errorf("the reply is %s, not %s", reply["cmd"], replyName)
	case reply["rc"] != "" && reply["rc"] != "0":
		err = replyError{reply}
	default:
		return reply, nil
	}
	return nil, fmt.Errorf("ask the launcher %.80q: %w", request, err)
}

func (c *Client) roundTrip(ctx context.Context, request string) (reply line, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.socket.SetReadDeadline(time.Time{}); err != nil {
		return nil, err
	}
	if _, err := c.socket.WriteString(request + "\n"); err != nil {
		return nil, err
	}
	interrupted := make(chan error, 1)
	stop := context.AfterFunc(ctx, func() { interrupted <- c.socket.SetReadDeadline(time.Now()) })
	for c.unread++; c.unread > 0 && err == nil; {
		if reply, err = readLine(c.reader); err == nil {
			c.unread--
		}
	}
	if !stop() && <-interrupted == nil && err != nil {
		err = context.Cause(ctx)
	}
	return reply, err
}

// Put publishes a value. The protocol has no quoting and no empty values, so it is encoded.
func (c *Client) Put(ctx context.Context, key string, value []byte) error {
	text := "b" + base64.RawURLEncoding.EncodeToString(value)
	if len(text) >= maxValue || len(key) >= maxKey || strings.ContainsAny(key, "= \t\r\n") {
		return fmt.Errorf("the launcher cannot store %d bytes under the key %q", len(value), key)
	}
	_, err := c.ask(ctx, "put_result", fmt.Sprintf("cmd=put kvsname=%s key=%s value=%s", c.store, key, text))
	return err
}

// Get returns a value that was put before the last Barrier.
func (c *Client) Get(ctx context.Context, key string) ([]byte, error) {
	text, err := c.getText(ctx, key)
	if err != nil {
		return nil, err
	}
	value, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(text, "b"))
	if err != nil {
		return nil, fmt.Errorf("the launcher's value for %s: %w", key, err)
	}
	return value, nil
}

func (c *Client) getText(ctx context.Context, key string) (string, error) {
	reply, err := c.ask(ctx, "get_result", fmt.Sprintf("cmd=get kvsname=%s key=%s", c.store, key))
	return reply["value"], err
}

// Barrier waits for all ranks.
func (c *Client) Barrier(ctx context.Context) error {
	stallTime, _ := backend.StallTime() // The first communicator refuses a bad value.
	// gompio's launcher names the absent ranks itself. Otherwise two ranks warn, since one may be absent.
	if stallTime > 0 && c.rank < 2 && !c.ownLauncher() {
		defer time.AfterFunc(stallTime, func() {
			diag.Warn("the start of the job is waiting for ranks that have not arrived", slog.Duration("waited", stallTime))
		}).Stop()
	}
	_, err := c.ask(ctx, "barrier_out", "cmd=barrier_in")
	if r, ok := errors.AsType[replyError](err); ok {
		if rank, notNamed := strconv.Atoi(r.reply["gone"]); notNamed == nil {
			return &backend.RankError{Rank: rank, Err: errors.New("ended before the job had started")}
		}
	}
	return err
}

// Report tells the launcher if this rank's work ended because of another rank, so that the job's exit
// status is that other's. Only gompio's own launcher takes notice.
func (c *Client) Report(cause error) {
	if named, ok := errors.AsType[*backend.RankError](cause); ok && named.Rank != c.rank {
		ctx, cancel := context.WithTimeout(context.Background(), reportTime)
		defer cancel()
		_ = c.Put(ctx, fmt.Sprint(bystanderKey, c.rank), nil) // The cause itself goes to the caller.
	}
}

// Close tells the launcher that this rank has finished in good order.
func (c *Client) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), finalizeTime)
	defer cancel()
	_, err := c.ask(ctx, "finalize_ack", "cmd=finalize")
	return errors.Join(err, c.socket.Close())
}
