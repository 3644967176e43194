package tcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strconv"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/wire"
)

// version changes whenever the handshake or the framing does.
const version = 1

const secretKey = "tcp-secret"

func machineKey(rank int) string { return "tcp-machine-" + strconv.Itoa(rank) }
func addressKey(rank int) string { return "tcp-address-" + strconv.Itoa(rank) }

// A record tells the other ranks where a rank listens, or why it does not.
type record struct {
	Versions [2]int         `json:"versions"`
	Address  netip.AddrPort `json:"address,omitzero"`
	Failure  string         `json:"failure,omitempty"`
}

var versions = [2]int{version, wire.Version}

// shareSecret is collective. It returns the job's secret, and whether loopback reaches every rank.
func shareSecret(ctx context.Context, job *backend.Job) (secret []byte, oneMachine bool, err error) {
	machine, err := loopbackName()
	if err == nil && job.Topology.Place(job.Rank) == 0 {
		err = job.Store.Put(ctx, machineKey(job.Rank), []byte(machine))
	}
	if err == nil && job.Rank == 0 {
		secret = make([]byte, secretSize)
		rand.Read(secret)
		err = job.Store.Put(ctx, secretKey, secret)
	}
	if err = errors.Join(err, job.Store.Barrier(ctx)); err != nil {
		return nil, false, err
	}
	if secret, err = job.Store.Get(ctx, secretKey); err != nil {
		return nil, false, err
	}
	for rank := range job.Topology.Size() {
		if job.Topology.Place(rank) > 0 {
			continue
		}
		if other, err := job.Store.Get(ctx, machineKey(rank)); err != nil || string(other) != machine {
			return secret, false, err
		}
	}
	return secret, true, nil
}

// publish is collective. A rank that cannot listen takes part too, so that the others hear why.
func publish(ctx context.Context, job *backend.Job, address netip.AddrPort, failure error) error {
	mine := record{Versions: versions, Address: address}
	if failure != nil {
		mine.Failure = fmt.Sprintf("%.200s", failure)
	}
	text, err := json.Marshal(mine)
	if err == nil {
		err = job.Store.Put(ctx, addressKey(job.Rank), text)
	}
	return errors.Join(failure, err, job.Store.Barrier(ctx))
}

func lookUp(ctx context.Context, store backend.Store, rank int) (netip.AddrPort, error) {
	var theirs record
	text, err := store.Get(ctx, addressKey(rank))
	if err == nil {
		err = json.Unmarshal(text, &theirs)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("its address is unknown: %w", err)
	case theirs.Versions != versions:
		err = fmt.Errorf("it speaks version %v of the protocol, and this rank %v: run one build everywhere", theirs.Versions, versions)
	case theirs.Failure != "":
		err = fmt.Errorf("it could not listen: %s", theirs.Failure)
	}
	return theirs.Address, err
}
