package wire

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gompio/gompio/internal/comm/await"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/match"
)

const (
	// eagerLimit is the longest message that is sent before its receiver asks for it.
	eagerLimit = 64 << 10
	// window bounds the eager bytes that one peer can make a rank hold. Past it, senders wait.
	window = 256 << 10
	// messageOverhead is charged for each eager message, so that empty ones are bounded too.
	messageOverhead = 64
	// leaveTime bounds each of the two steps of leaving, in case a peer has stopped reading.
	leaveTime = 2 * time.Second
)

// Endpoint is one rank's end of all its links.
type Endpoint struct {
	rank     int
	topology *backend.Topology
	world    *channel

	// These are set by Start.
	started chan struct{}
	near    NodeLink
	far     Link
	pollers []Poller
	policy  await.Policy

	life    context.Context // ends the sends that nobody waits for
	end     context.CancelFunc
	senders sync.WaitGroup

	mu        sync.Mutex
	peers     map[int]*peer // only those that frames went to or came from
	channels  map[uint64]*channel
	early     map[uint64]*backend.RankError // revocations of channels that are not derived yet
	lastToken uint64
	anyGone   bool
	leaving   bool
}

// peer is the state of the conversation with one rank. Endpoint.mu guards it.
type peer struct {
	rank    int
	greeted bool
	gone    error
	credit  int // eager bytes that we may still send
	held    int // eager bytes that it has sent and not been given back
	owed    int // those of them that have been consumed

	unexpected match.Queue[match.Envelope, arrival]
	posted     match.Queue[match.Envelope, *request] // receives that no message has matched
	// These two go by token.
	filling match.Queue[uint64, *request] // receives that have accepted an offer
	offered match.Queue[uint64, *request] // offers and questions that await a reply
}

// New returns an endpoint that can take frames at once, and can be used after Start.
func New(rank int, topology *backend.Topology) *Endpoint {
	e := &Endpoint{
		rank:     rank,
		topology: topology,
		started:  make(chan struct{}),
		peers:    map[int]*peer{},
		channels: map[uint64]*channel{},
		early:    map[uint64]*backend.RankError{},
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.world = e.newChannel(0, rank, nil)
	return e
}

// Start gives the endpoint its links: near to the ranks on its node, far to the others. A link that
// would lead to no rank may be nil.
func (e *Endpoint) Start(near NodeLink, far Link) *backend.World {
	return e.start(near, far, false)
}

// StartInProcess is Start for goroutine ranks, with one link to all.
func (e *Endpoint) StartInProcess(link NodeLink) *backend.World { return e.start(link, nil, true) }

func (e *Endpoint) start(near NodeLink, far Link, inProcess bool) *backend.World {
	e.near, e.far = near, far
	ranks := len(e.topology.NodeRanks(e.rank))
	if inProcess {
		ranks = e.topology.Size()
	}
	e.policy = await.NewPolicy(ranks, inProcess)
	for _, link := range e.links() {
		if poller, ok := link.(Poller); ok {
			e.pollers = append(e.pollers, poller)
		}
	}
	close(e.started)
	return &backend.World{
		Backend: e.world, Rank: e.rank, Topology: e.topology,
		Concurrent: true, InProcess: inProcess, Segments: near, Leave: e.leave,
	}
}

func (e *Endpoint) links() []Link {
	return slices.DeleteFunc([]Link{e.near, e.far}, func(link Link) bool { return link == nil })
}

func (e *Endpoint) isNear(rank int) bool {
	nodes := e.topology.Nodes()
	return nodes[rank] == nodes[e.rank]
}

// linkTo returns nil for the rank itself.
func (e *Endpoint) linkTo(rank int) Link {
	switch {
	case rank == e.rank:
		return nil
	case e.far == nil || e.near != nil && e.isNear(rank):
		return e.near
	}
	return e.far
}

func (e *Endpoint) frameSize(rank int) int {
	if link := e.linkTo(rank); link != nil {
		return link.FrameSize()
	}
	return MaxPayload
}

// send reports whether the frame left. If not, either ctx has ended or the peer is now lost.
func (e *Endpoint) send(ctx context.Context, to int, f frame, payload []byte) bool {
	var err error
	if link := e.linkTo(to); link != nil {
		err = link.Send(ctx, to, f.header(), payload)
	} else {
		err = e.Deliver(to, f.header(), payload)
	}
	if err != nil && ctx.Err() == nil {
		e.Lost(to, err)
	}
	return err == nil
}

// sendLater sends a frame without waiting, which lets Deliver reply. The caller holds e.mu.
func (e *Endpoint) sendLater(to *peer, f frame, payload []byte) {
	if e.leaving || to.gone != nil {
		return
	}
	e.senders.Go(func() {
		<-e.started
		e.send(e.life, to.rank, f, payload)
	})
}

// peer finds or makes a peer. The caller holds e.mu.
func (e *Endpoint) peer(rank int) *peer {
	p := e.peers[rank]
	if p == nil {
		p = &peer{rank: rank, credit: window, greeted: rank == e.rank}
		e.peers[rank] = p
	}
	return p
}

// Peers lists the ranks that frames went to or came from.
func (e *Endpoint) Peers() []int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Collect(maps.Keys(e.peers))
}

// Lost records that a peer is gone. Messages that it had sent can still be received.
func (e *Endpoint) Lost(rank int, cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if p := e.peer(rank); p.gone == nil {
		e.markGone(p, cause)
	}
}

func (e *Endpoint) markGone(p *peer, cause error) {
	p.gone, e.anyGone = cause, true
	for _, waiting := range []iter.Seq[*request]{p.posted.Values(), p.filling.Values(), p.offered.Values()} {
		for r := range waiting {
			r.call.wake()
		}
	}
}

// leave says goodbye after any revocations, so that no peer blames this rank for another's failure.
func (e *Endpoint) leave(cause error) error {
	e.mu.Lock()
	e.leaving = true
	var living []int
	for rank, p := range e.peers {
		if p.gone == nil && rank != e.rank {
			living = append(living, rank)
		}
	}
	e.mu.Unlock()

	limit := time.AfterFunc(leaveTime, e.end)
	e.senders.Wait()
	limit.Stop()
	e.end()

	ctx, cancel := context.WithTimeout(context.Background(), leaveTime)
	defer cancel()
	for _, rank := range living {
		e.senders.Go(func() { e.send(ctx, rank, frame{kind: kindGoodbye}, reason(cause)) })
	}
	e.senders.Wait()

	if e.near != nil {
		e.near.Announce(reason(cause))
	}
	var errs []error
	for _, link := range e.links() {
		errs = append(errs, link.Close())
	}
	return errors.Join(errs...)
}

// Departure is the error for a rank that left and gave a reason, which may be empty.
func Departure(reason []byte) error {
	if len(reason) == 0 {
		return backend.ErrLeft
	}
	return fmt.Errorf("%w: %s", backend.ErrLeft, reason[:min(len(reason), MaxReason)])
}

func reason(cause error) []byte {
	if cause == nil {
		return nil
	}
	text, _, _ := strings.Cut(cause.Error(), "\n\n") // What follows is a panic's stack.
	return []byte(text[:min(len(text), MaxReason)])
}
