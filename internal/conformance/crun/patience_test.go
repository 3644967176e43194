package crun

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/internal/conformance/scenario"
)

func TestOnlyTheKindOfCallThatKeepsHangingGetsLessTime(t *testing.T) {
	call := func(verb string) *scenario.Op { return &scenario.Op{Verb: verb, Access: scenario.Accesses[verb]} }
	p := patience{hangs: map[string]int{}, longestPause: 300 * time.Millisecond}
	p.hung(call("iread_at"))
	assert.Equal(t, longestWait, p.with(call("iread_at")))
	p.hung(&scenario.Op{Verb: "wait", Started: call("iread")})
	assert.Equal(t, 3*time.Second, p.with(call("iread_all")))
	for _, op := range []*scenario.Op{call("fence"), call("write"), nil} {
		assert.Equal(t, longestWait, p.with(op))
	}
	p.fixed = time.Minute
	assert.Equal(t, time.Minute, p.with(call("iread_all")))
}
