package conformance_test

import (
	"context"
	"fmt"

	"github.com/spf13/afero"

	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/fs/aferofs"
)

func ExampleCheck() {
	summary, err := conformance.Check(context.Background(), conformance.Config{
		Driver:      aferofs.New(afero.NewMemMapFs()),
		Patterns:    []string{"core/append_*"},
		MaxFileSize: 16 << 20,
	})
	fmt.Println(summary.Passed, "passed; error:", err)
	// Output: 6 passed; error: <nil>
}
