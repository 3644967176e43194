package tcp

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var cluster = addressList{
	{"lo", loopback},
	{"eth0", netip.MustParseAddr("192.0.2.7")},
	{"ib0", netip.MustParseAddr("198.51.100.7")},
	{"ib1", netip.MustParseAddr("2001:db8::7")},
}

func TestInterfaceByNameSubnetOrAddress(t *testing.T) {
	for wanted, index := range map[string]int{"ib0": 2, "198.51.100.0/24": 2, "192.0.2.7": 1, "2001:db8::/32": 3} {
		got, err := cluster.matching(wanted)
		require.NoError(t, err)
		assert.Equal(t, cluster[index].address, got, wanted)
	}
	_, err := cluster.matching("ib9")
	assert.ErrorContains(t, err, `"ib9" matches no interface that is up; there are: lo (127.0.0.1), eth0 (192.0.2.7)`)
}

func TestDefaultInterfaceFollowsTheHostName(t *testing.T) {
	got, _, err := cluster.likeliest([]netip.Addr{netip.MustParseAddr("::ffff:198.51.100.7")})
	require.NoError(t, err)
	assert.Equal(t, cluster[2].address, got)

	got, _, err = cluster.likeliest([]netip.Addr{loopback})
	require.NoError(t, err)
	assert.Equal(t, cluster[1].address, got)

	_, _, err = cluster[:1].likeliest(nil)
	assert.ErrorContains(t, err, "no interface other than loopback")
}

func TestLoopbackCannotServeSeveralMachines(t *testing.T) {
	t.Setenv("GOMPIO_TCP_INTERFACE", " 127.0.0.0/8\r\n")
	_, err := readSettings(t.Context(), false)
	assert.ErrorContains(t, err, "is a loopback address, but the job spans several machines")
}

func TestTimeoutSetting(t *testing.T) {
	for text, want := range map[string]time.Duration{"": defaultTimeout, " 90S ": 90 * time.Second} {
		got, err := parseTimeout(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"5", "soon", "0s", "-1m", "25h"} {
		_, err := parseTimeout(text)
		assert.ErrorContains(t, err, "GOMPIO_TCP_TIMEOUT", text)
	}
}
