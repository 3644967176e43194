package ceph

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
)

const usual = "stripe_unit=4194304 stripe_count=1 object_size=4194304 pool=data"

func TestHintsChangeTheLayout(t *testing.T) {
	old, err := parseLayout(usual)
	require.NoError(t, err)
	for _, c := range []struct {
		key, value string
		want       layout
		complaint  string
	}{
		{"striping_factor", "4", layout{4 << 20, 4, 4 << 20}, "[]"},
		{"striping_factor", "0", old, "[]"},
		{"striping_factor", "-1", old, "striping_factor=-1"},
		{"striping_unit", "65536", layout{64 << 10, 1, 4 << 20}, "[]"},
		{"striping_unit", "3145728", layout{3 << 20, 1, 6 << 20}, "[]"},
		{"striping_unit", "100000", layout{128 << 10, 1, 4 << 20}, "rounded up"},
		{"striping_unit", "1073741824", old, "is ignored"},
	} {
		got, complaints := old.withHints(map[string]string{c.key: c.value})
		assert.Equal(t, c.want, got, c)
		assert.Contains(t, fmt.Sprint(complaints), c.complaint, c)
	}
}

func TestDomainsFollowTheObjects(t *testing.T) {
	for l, want := range map[layout][3]int64{
		{64 << 10, 1, 8 << 20}: {8 << 20, 0, 0},
		{1 << 20, 3, 4 << 20}:  {1 << 20, 1 << 20, 3},
	} {
		var traits driver.Traits
		describe(&traits, l)
		assert.Equal(t, want, [3]int64{traits.Alignment, traits.StripeSize, int64(traits.StripeCount)}, l)
	}
}

func TestContractOnALocalDisk(t *testing.T) {
	assert.NoError(t, drivertest.Test(drivertest.Target{Driver: New(), Directory: t.TempDir()}))
}

func FuzzParseLayout(f *testing.F) {
	f.Add(usual, "65537")
	f.Add("stripe_unit=0 stripe_count=1 object_size=1", "")
	f.Fuzz(func(t *testing.T, text, unit string) {
		l, err := parseLayout(text)
		if err != nil {
			return
		}
		again, err := parseLayout(l.String())
		require.NoError(t, err)
		require.Equal(t, l, again)
		l, _ = l.withHints(map[string]string{"striping_unit": unit})
		require.True(t, l.stripeUnit%unitStep == 0 && l.objectSize%l.stripeUnit == 0, l)
	})
}
