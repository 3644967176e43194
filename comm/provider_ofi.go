//go:build ofi

package comm

import _ "github.com/gompio/gompio/internal/comm/provider/ofi" // registers the provider
