package doccheck

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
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
	require.Greater(t, len(names), 25)
	for _, name := range names {
		assert.NotNil(t, resolve(all, name[1], name[2]), name[0])
	}
	assert.Nil(t, resolve(all, "File", "Lost"))
}

// followsRule reports whether the page's rule leads from an MPI name to an exported Go name.
func followsRule(all map[string]*types.Scope, mpiName string) bool {
	short := regexp.MustCompile(`^mpi_(file_|type_|mode_)?(get_|create_)?|_`).ReplaceAllString(strings.ToLower(mpiName), "")
	names := append(all["mpiio"].Names(), all["datatype"].Names()...)
	for _, owner := range []types.Object{all["mpiio"].Lookup("File"), all["datatype"].Lookup("Type")} {
		for method := range types.NewMethodSet(types.NewPointer(owner.Type())).Methods() {
			names = append(names, method.Obj().Name())
		}
	}
	return slices.ContainsFunc(names, func(name string) bool { return token.IsExported(name) && strings.EqualFold(name, short) })
}

func TestEveryClassFollowsTheRule(t *testing.T) {
	all := scopes(t)
	var class mpiio.Class
	for _, name := range all["mpiio"].Names() {
		if constant, ok := all["mpiio"].Lookup(name).(*types.Const); ok && constant.Exported() && constant.Type() == all["mpiio"].Lookup("Class").Type() {
			assert.True(t, followsRule(all, class.String()), class.String())
			class++
		}
	}
	assert.Greater(t, class, mpiio.ErrIO)
	assert.False(t, followsRule(all, "MPI_File_get_amode"))
}
