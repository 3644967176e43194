// Package inventory lists what this build of gompio can do, and why not the rest.
package inventory

import (
	"cmp"
	"runtime"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/internal/hint"
)

// An Inventory is the content of "gompio info". Its JSON form is the command's.
type Inventory struct {
	Version    int               `json:"version"`
	Release    string            `json:"release"`
	Go         string            `json:"go"`
	Platform   string            `json:"platform"`
	Providers  []Provider        `json:"providers"`
	Drivers    []Driver          `json:"drivers"`
	Algorithms []Algorithm       `json:"algorithms"`
	Hints      []hint.Definition `json:"hints"`
	Place      *Place            `json:"place,omitempty"`
}

// A Provider is a way for ranks to talk. One that the build lacks has no capabilities.
type Provider struct {
	Name         string                `json:"name"`
	Description  string                `json:"description"`
	Available    bool                  `json:"available"`
	Reason       string                `json:"reason,omitempty"`
	Capabilities *backend.Capabilities `json:"capabilities,omitempty"`
}

// A Driver serves one kind of file system.
type Driver struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Detected says that it recognises its file system.
	Detected bool `json:"detected"`
}

// An Algorithm is a way to carry out a collective access.
type Algorithm struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Unless says which accesses it cannot serve.
	Unless string `json:"unless,omitempty"`
}

var driverDescriptions = map[string]string{
	"ufs":    "local and other POSIX file systems; serves every file that no other driver claims",
	"nfs":    "NFS, past the client's cache",
	"ceph":   "CephFS, with striping hints and one writer for each object",
	"lustre": "Lustre, with striping hints and file domains that follow the stripes",
}

var algorithms = []Algorithm{
	{"two_phase", "ranks exchange data with aggregators, which make few large requests",
		"a view repeats or reorders bytes, or the access lies past byte 2^61"},
	{"independent", "each rank accesses its own bytes, sieving where that is safe and pays", ""},
}

// Take lists what is linked into this program.
func Take() *Inventory {
	all := &Inventory{
		Version: 1, Release: diag.Version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Algorithms: algorithms, Hints: hint.Definitions(),
	}
	for _, p := range backend.Providers() {
		provider := Provider{Name: p.Name, Description: p.Description, Available: true}
		if err := p.Unavailable(); err != nil {
			provider.Available, provider.Reason = false, err.Error()
		}
		if p.Join != nil {
			provider.Capabilities = &p.Capabilities
		}
		all.Providers = append(all.Providers, provider)
	}
	for _, d := range driver.All() {
		all.Drivers = append(all.Drivers, describe(d))
	}
	return all
}

func describe(d driver.Driver) Driver {
	_, detects := d.(driver.Detector)
	_, mounted := d.(driver.Mounted)
	otherwise := "registered by the program"
	if mounted {
		otherwise = "ufs with this file system's facts"
	}
	return Driver{d.Name(), cmp.Or(driverDescriptions[d.Name()], otherwise), detects || mounted}
}
