package comm

import _ "github.com/gompio/gompio/internal/comm/provider/tcp" // registers the provider
