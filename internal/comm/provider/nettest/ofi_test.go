//go:build ofi

package nettest

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	ofiOverTCP = fabric{"ofi tcp", "ofi", []string{"FI_PROVIDER=tcp"}}
	ofiOverShm = fabric{"ofi shm", "ofi", []string{"FI_PROVIDER=shm"}}
)

func init() { fabrics = append(fabrics, ofiOverTCP, ofiOverShm) }

func TestLibfabricProviderIsHonoured(t *testing.T) {
	for wanted, explained := range map[string]string{"tcp": `provider=tcp\S* domain=lo`, "shm": `provider=shm`} {
		status, output := runRanks(t, 2, []string{"GOMPIO_PROVIDER=ofi", "FI_PROVIDER=" + wanted, "GOMPIO_VERBOSE=1", "NETTEST_ROLE=suite"})
		assert.Zero(t, status, output)
		assert.Regexp(t, "opened libfabric rank=1 "+explained, output)
	}
}

func TestMissingLibfabricProviderIsAnError(t *testing.T) {
	status, output := runRanks(t, 2, []string{"GOMPIO_PROVIDER=ofi", "FI_PROVIDER=nosuch", "NETTEST_ROLE=suite"})
	assert.NotZero(t, status)
	assert.Contains(t, output, `FI_PROVIDER="nosuch"`)
}
