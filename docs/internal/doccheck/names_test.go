package doccheck

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/mpiio"
)

func nameTable(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(root + "/docs/mpi-names.md")
	require.NoError(t, err)
	return string(text)
}

// scopes loads the packages that the table refers to, by their names.
func scopes(t *testing.T) map[string]*types.Scope {
	t.Helper()
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		file, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	all := map[string]*types.Scope{}
	for _, path := range []string{"io", "errors", "github.com/gompio/gompio/mpiio", "github.com/gompio/gompio/datatype"} {
		loaded, err := compiled.Import(path)
		require.NoError(t, err)
		all[loaded.Name()] = loaded.Scope()
	}
	return all
}

// resolve finds package.Name, or Type.Member of a type in mpiio or datatype.
func resolve(all map[string]*types.Scope, owner, name string) types.Object {
	if scope := all[owner]; scope != nil {
		return scope.Lookup(name)
	}
	for _, scope := range []*types.Scope{all["mpiio"], all["datatype"]} {
		if named, ok := scope.Lookup(owner).(*types.TypeName); ok {
			member, _, _ := types.LookupFieldOrMethod(named.Type(), true, nil, name)
			return member
		}
	}
	return nil
}

func TestGoNamesExist(t *testing.T) {
	all := scopes(t)
	names := regexp.MustCompile("`(\\w+)\\.(\\w+)`").FindAllStringSubmatch(nameTable(t), -1)
	require.Greater(t, len(names), 100)
	for _, name := range names {
		assert.NotNil(t, resolve(all, name[1], name[2]), name[0])
	}
	assert.Nil(t, resolve(all, "File", "Lost"))
}

func TestNamesArePairedRightly(t *testing.T) {
	plain := strings.NewReplacer("mpi_file_", "", "mpi_", "", "get_", "", "amode", "mode", "_", "")
	pairs := regexp.MustCompile("`(MPI_(?:File|ERR)_\\w+)` \\| `\\w+\\.(\\w+)`").FindAllStringSubmatch(nameTable(t), -1)
	require.Greater(t, len(pairs), 80)
	for _, pair := range pairs {
		assert.Equal(t, plain.Replace(strings.ToLower(pair[1])), plain.Replace(strings.ToLower(pair[2])))
	}
}

func TestEveryClassIsListed(t *testing.T) {
	table, scope := nameTable(t), scopes(t)["mpiio"]
	var class mpiio.Class
	for _, name := range scope.Names() {
		if constant, ok := scope.Lookup(name).(*types.Const); ok && constant.Exported() && constant.Type() == scope.Lookup("Class").Type() {
			assert.Contains(t, table, "`"+class.String()+"`")
			assert.Contains(t, table, "`mpiio."+name+"`")
			class++
		}
	}
	assert.Greater(t, class, mpiio.ErrIO)
}
