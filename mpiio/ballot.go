package mpiio

import (
	"cmp"
	"context"
	"hash/fnv"
	"math"
	"strings"
	"sync/atomic"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/comm/group"
)

// A ballot is what each rank brings to the start of a collective call, and after the vote what
// all of them brought. It has one size for every call, so ranks in different calls still meet.
type ballot struct {
	call  call
	words [ballotWords]int64
}

// The first words are summed. Of the rest the greatest counts, so a least value is kept inverted.
const (
	bytesWord = iota // first, for group.ExscanOfLast
	ranksWord
	piecesWord
	spansWord

	// The words that change from call to call come next, to share one cache line with the sums.
	loWord
	hiWord

	greatestCallWord
	leastCallWord
	failingWord
	greatestSameWord
	leastSameWord
	counterWord
	counterFileWord
	grainWord
	unorderedWord
	unpostedWord
	ballotWords

	summedWords = loWord

	// Calls that move no data put the words of the range to other uses.
	greatestValueWord = loWord
	leastValueWord    = hiWord
	hintedWord        = grainWord
)

// rankBits is the room for a rank beside a value in one word.
const (
	rankBits = 32
	rankMask = 1<<rankBits - 1
)

func newBallot(c call, rank int) ballot {
	b := ballot{call: c}
	// Both words break ties in favour of the lowest rank. Low bits keep the exact call.
	exact := int64(rankMask>>1-rank)<<1 | int64(c^c.family())/int64(explicitOffset)
	b.words[greatestCallWord] = int64(c.family())<<rankBits | exact
	b.words[leastCallWord] = int64(math.MaxUint16-c.family())<<rankBits | exact
	b.setSame(0)
	return b
}

// setSame states a value that all ranks must give alike.
func (b *ballot) setSame(value int64) {
	b.words[greatestSameWord], b.words[leastSameWord] = value, ^value
}

// setRange states a value of which the call wants the least and the greatest.
func (b *ballot) setRange(value int64) {
	b.words[greatestValueWord], b.words[leastValueWord] = value, ^value
}

func (b *ballot) greatest() int64    { return b.words[greatestValueWord] }
func (b *ballot) rangeIsPoint() bool { return b.greatest() == ^b.words[leastValueWord] }

func (b *ballot) setSummary(s access.Summary) {
	w := &b.words
	w[ranksWord], w[bytesWord], w[piecesWord], w[spansWord] = s.Ranks, s.Bytes, s.Pieces, s.Spans
	w[loWord], w[hiWord], w[grainWord], w[unorderedWord] = ^s.Lo, s.Hi, ^int64(s.Grain), flag(s.Unordered)
	w[unpostedWord] = flag(!s.Posted)
}

func (b *ballot) summary() access.Summary {
	w := &b.words
	return access.Summary{
		Ranks: w[ranksWord], Bytes: w[bytesWord], Pieces: w[piecesWord], Spans: w[spansWord],
		Lo: ^w[loWord], Hi: w[hiWord], Grain: int(^w[grainWord]), Unordered: w[unorderedWord] != 0,
		Posted: w[unpostedWord] == 0,
	}
}

// callers returns the ranks that made the greatest and the least call, and those calls.
func (b *ballot) callers() (ranks [2]int, calls [2]call) {
	for i, word := range b.words[greatestCallWord : leastCallWord+1] {
		ranks[i], calls[i] = rankMask>>1-int(word&rankMask>>1), call(word>>rankBits)
		if i == 1 {
			calls[i] = math.MaxUint16 - calls[i]
		}
		calls[i] |= call(word&1) * explicitOffset
	}
	if ranks[0] > ranks[1] {
		return [2]int{ranks[1], ranks[0]}, [2]call{calls[1], calls[0]}
	}
	return ranks, calls
}

func flag(on bool) int64 {
	if on {
		return 1
	}
	return 0
}

// digest stands for a name that matches in any letter case.
func digest(name string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(strings.ToLower(name)))
	return int64(hash.Sum64())
}

// An assembly is the ranks of one file as they agree on its calls.
type assembly struct {
	group   *group.Group
	name    string
	waiting *access.Stopwatch
	// lossReported says that a call has told the user that the group failed.
	lossReported atomic.Bool
	// inBackground says that the collective in progress is a nonblocking one.
	inBackground atomic.Bool
	// words holds what is being reduced, so that no ballot escapes to the heap.
	words [ballotWords]int64
}

// collectives returns the group in the mode of the collective in progress.
func (a *assembly) collectives() *group.Group {
	if a.inBackground.Load() {
		return a.group.Background()
	}
	return a.group
}

// vote opens a collective call. It returns the same verdict on every rank: that they are in
// different calls, or the lowest rank's objection, or that their values differ, or nil.
// says words this rank's value for the last case.
func (a *assembly) vote(ctx context.Context, b *ballot, objection error, says func() string) error {
	a.words = b.words
	a.words[failingWord] = a.failing(objection)
	if err := a.reduce(ctx, b.call, a.words[:], summedWords); err != nil {
		return err
	}
	mine := b.words[greatestSameWord]
	b.words = a.words
	if ranks, calls := b.callers(); calls[0].family() != calls[1].family() {
		return describe(b.call, a.name, -1, ErrNotSame.errorf(
			"rank %d called %v, but rank %d called %v", ranks[0], calls[0], ranks[1], calls[1]))
	}
	if failing := b.words[failingWord]; failing != 0 {
		return a.publish(ctx, b.call, failing, objection)
	}
	if greatest := b.words[greatestSameWord]; greatest != ^b.words[leastSameWord] {
		return a.disagreement(ctx, b.call, mine == greatest, says())
	}
	return nil
}

// conclude ends a collective call with the lowest failing rank's error, or nil. Each of the
// values becomes its greatest over all ranks, even if the call failed.
func (a *assembly) conclude(ctx context.Context, c call, outcome error, values ...int64) error {
	words := append(append(a.words[:0], a.failing(outcome)), values...)
	if err := a.reduce(ctx, c, words, 0); err != nil {
		return err
	}
	copy(values, words[1:])
	if words[0] != 0 {
		return a.publish(ctx, c, words[0], outcome)
	}
	return nil
}

// failing returns the word whose maximum names the lowest rank with an error.
func (a *assembly) failing(err error) int64 {
	if err == nil {
		return 0
	}
	return int64(a.group.Size() - a.group.Rank())
}

func (a *assembly) reduce(ctx context.Context, c call, words []int64, sums int) error {
	start := access.Now()
	err := a.collectives().Allreduce(ctx, words, sums)
	a.waiting.AddSince(start)
	return a.lost(c, err)
}

// lost describes an error of the group itself, and leaves nil as it is.
func (a *assembly) lost(c call, err error) error {
	if err == nil {
		return nil
	}
	a.lossReported.Store(true)
	return groupFailure(c, a.name, a.group.Rank(), err)
}

// publish gives every rank the error of the one that failing names.
func (a *assembly) publish(ctx context.Context, c call, failing int64, mine error) error {
	root := a.group.Size() - int(failing)
	if root == a.group.Rank() {
		err := describe(c, a.name, root, mine).(*Error) //nolint:errorlint // describe makes nothing else
		return cmp.Or[error](a.lost(c, a.collectives().Broadcast(ctx, root, err.report())), err)
	}
	report := make([]byte, reportSize)
	if err := a.collectives().Broadcast(ctx, root, report); err != nil {
		return a.lost(c, err)
	}
	return errorFromReport(report, a.name, root)
}

// disagreement quotes the lowest rank of each side.
func (a *assembly) disagreement(ctx context.Context, c call, side bool, says string) error {
	lowest := []int64{math.MinInt64, math.MinInt64}
	lowest[flag(side)] = ^int64(a.group.Rank())
	if err := a.reduce(ctx, c, lowest, 0); err != nil {
		return err
	}
	ranks := [2]int{int(^max(lowest[0], lowest[1])), int(^min(lowest[0], lowest[1]))}
	var quotes [2]string
	for i, rank := range ranks {
		text := make([]byte, reportSize)
		copy(text, says)
		if err := a.collectives().Broadcast(ctx, rank, text); err != nil {
			return a.lost(c, err)
		}
		quotes[i] = strings.TrimRight(string(text), "\x00")
	}
	return describe(c, a.name, -1, ErrNotSame.errorf(
		"rank %d gave %s, but rank %d gave %s", ranks[0], quotes[0], ranks[1], quotes[1]))
}
