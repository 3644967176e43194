//go:build lustre_site

package lustre_test

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/fs/lustre"
	"github.com/gompio/gompio/fs/ufs"
)

var siteDirectory = flag.String("dir", "", "a writable directory on Lustre, with two OSTs or more")

// TestSite gives a real Lustre the checks that the simulator passes.
func TestSite(t *testing.T) {
	require.NotEmpty(t, *siteDirectory, "name a directory on Lustre with -dir")
	directory, err := os.MkdirTemp(*siteDirectory, "gompio-site-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(directory)) })
	require.Equal(t, lustre.New(), ufs.Detect(directory), "%s is not on Lustre", *siteDirectory)

	checkFileSystem(t, lustre.New(), directory)
	_, err = conformance.Check(t.Context(), conformance.Config{Dir: directory})
	require.NoError(t, err)
}
