package comm

import _ "github.com/gompio/gompio/internal/tcp" // registers the provider
