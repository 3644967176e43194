//go:build ofi

package comm

import _ "github.com/gompio/gompio/internal/ofi" // registers the provider
