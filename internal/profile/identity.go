package profile

import (
	"cmp"
	"os"
	"strings"
	"time"
)

// These are taken when the package loads, while the launcher's descriptor is still the launcher's.
var loaded, launcher = time.Now(), launcherID()

// jobID tells jobs apart that run at the same time. It is the same on all ranks, and may be empty.
func jobID() string {
	batch := cmp.Or(os.Getenv("SLURM_JOB_ID"), os.Getenv("PBS_JOBID"))
	if step := os.Getenv("SLURM_STEP_ID"); step != "" {
		batch += "." + step
	}
	return cmp.Or(os.Getenv("PMIX_NAMESPACE"), strings.TrimSpace(batch+" "+launcher))
}
