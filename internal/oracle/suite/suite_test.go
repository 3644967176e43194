package suite

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLoad(t *testing.T) {
	cases, err := Load([]Folder{{os.DirFS("../../../conformance/scenarios"), "s"}}, nil, nil)
	require.NoError(t, err)
	t.Log(len(cases))
}
