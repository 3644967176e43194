package pmi

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/gompio/gompio/internal/comm/backend"
)

// fanIn is how many ranks' values one rank asks for at each level of a tree. So many identities fit one value.
const fanIn = 32

type identity [12]byte

func treeKey(level, index int) string { return fmt.Sprintf("gompio-node-%d-%d", level, index) }

// Job finds out which ranks share a node: those that the launcher put on one, and that give the
// same name. It is collective.
//
// Names seldom divide one of the launcher's nodes. A tree finds out whether any do, and only then
// does every rank read them all.
func (c *Client) Job(ctx context.Context, name []byte) (*backend.Job, error) {
	sum := sha256.Sum256(name)
	if err := c.Put(ctx, treeKey(0, c.rank), sum[:len(identity{})]); err != nil {
		return nil, err
	}
	if err := c.Barrier(ctx); err != nil {
		return nil, err
	}
	topology, err := c.launchersNodes(ctx)
	if err != nil {
		return nil, err
	}
	divided, err := c.anyDivided(ctx, topology)
	if err == nil && divided {
		topology, err = c.divide(ctx, topology)
	}
	if err != nil {
		return nil, err
	}
	return &backend.Job{Rank: c.rank, Store: c, Topology: topology}, nil
}

// launchersNodes gives one node if the launcher has no opinion, which the protocol allows.
func (c *Client) launchersNodes(ctx context.Context) (*backend.Topology, error) {
	nodes := make([]int, c.size)
	text, err := c.getText(ctx, mappingKey)
	if _, refused := errors.AsType[replyError](err); refused {
		err = nil
	} else if err == nil && text != "" {
		nodes, err = parseMapping(text, c.size)
	}
	if err != nil {
		return nil, err
	}
	return backend.NewTopology(c.size, func(rank int) int { return nodes[rank] }), nil
}

// anyDivided takes a barrier for each level. A value above level 0 starts with a byte that says
// whether a rank below differs from its node's leader. At level 1 their identities follow.
func (c *Client) anyDivided(ctx context.Context, nodes *backend.Topology) (bool, error) {
	level := 0
	for width, stride := c.size, fanIn; level == 0 || width > 1; width, stride = (width+fanIn-1)/fanIn, stride*fanIn {
		if level++; c.rank%stride == 0 {
			first := c.rank / stride * fanIn
			value, err := c.summarize(ctx, nodes, level-1, first, min(first+fanIn, width))
			if err == nil {
				err = c.Put(ctx, treeKey(level, c.rank/stride), value)
			}
			if err != nil {
				return false, err
			}
		}
		if err := c.Barrier(ctx); err != nil {
			return false, err
		}
	}
	top, err := c.Get(ctx, treeKey(level, 0))
	return bytes.HasPrefix(top, []byte{1}), err
}

func (c *Client) summarize(ctx context.Context, nodes *backend.Topology, level, first, end int) ([]byte, error) {
	summary := []byte{0}
	for i := first; i < end; i++ {
		value, err := c.Get(ctx, treeKey(level, i))
		divided := bytes.HasPrefix(value, []byte{1})
		if level == 0 && err == nil {
			var leaders []byte
			leaders, err = c.Get(ctx, treeKey(0, nodes.NodeRanks(i)[0]))
			summary, divided = append(summary, value...), !bytes.Equal(value, leaders)
		}
		if err != nil {
			return nil, err
		}
		if divided {
			summary[0] = 1
		}
	}
	return summary, nil
}

func (c *Client) divide(ctx context.Context, nodes *backend.Topology) (*backend.Topology, error) {
	var all []byte
	for block := 0; block*fanIn < c.size; block++ {
		value, err := c.Get(ctx, treeKey(1, block))
		if err != nil {
			return nil, err
		}
		all = append(all, value[min(1, len(value)):]...)
	}
	if len(all) != c.size*len(identity{}) {
		return nil, errors.New("the ranks run different versions of gompio")
	}
	type key struct {
		node int
		identity
	}
	return backend.NewTopology(c.size, func(rank int) key {
		return key{nodes.Nodes()[rank], identity(all[rank*len(identity{}):])}
	}), nil
}
