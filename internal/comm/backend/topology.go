package backend

// Topology says which ranks share a node. It never changes, so ranks and duplicates share one.
type Topology struct {
	nodes   []int
	places  []int
	members [][]int
	runEnds []int
}

// NewTopology puts ranks with equal keys on one node. Nodes are numbered by first appearance.
func NewTopology[Key comparable](ranks int, key func(rank int) Key) *Topology {
	t := &Topology{nodes: make([]int, ranks), places: make([]int, ranks)}
	numbers := map[Key]int{}
	for rank := range ranks {
		k := key(rank)
		node, seen := numbers[k]
		if !seen {
			node = len(t.members)
			numbers[k] = node
			t.members = append(t.members, nil)
		}
		t.nodes[rank], t.places[rank] = node, len(t.members[node])
		t.members[node] = append(t.members[node], rank)
	}
	for rank, node := range t.nodes {
		if rank+1 == ranks || t.nodes[rank+1] != node {
			t.runEnds = append(t.runEnds, rank)
		}
	}
	return t
}

// Size returns the number of ranks.
func (t *Topology) Size() int { return len(t.nodes) }

// NodeCount returns the number of nodes.
func (t *Topology) NodeCount() int { return len(t.members) }

// Nodes returns each rank's node. The caller must not change it.
func (t *Topology) Nodes() []int { return t.nodes }

// NodeRanks returns the ranks on rank's node, itself included, in ascending order.
func (t *Topology) NodeRanks(rank int) []int { return t.members[t.nodes[rank]] }

// Place returns rank's index in NodeRanks(rank).
func (t *Topology) Place(rank int) int { return t.places[rank] }

// Leader returns a node's lowest rank.
func (t *Topology) Leader(node int) int { return t.members[node][0] }

// RunEnds returns the last rank of each run of consecutive ranks on one node.
func (t *Topology) RunEnds() []int { return t.runEnds }
