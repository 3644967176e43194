package heat

import (
	"testing"

	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/fs/ufs"
)

func TestConformance(t *testing.T) {
	config := conformance.Config{Driver: ufs.New(), Dir: t.TempDir(), HintSeed: 1}
	if _, err := conformance.Check(t.Context(), config); err != nil {
		t.Fatal(err)
	}
}
