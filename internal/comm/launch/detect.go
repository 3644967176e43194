package launch

import (
	"os"
	"strconv"
	"strings"

	"github.com/gompio/gompio/internal/comm/pmi"
)

// ProviderVariable names the provider that a rank must use.
const ProviderVariable = "GOMPIO_PROVIDER"

// LocalRanksVariable holds the number of ranks that one launcher process has started, as under Hydra.
const LocalRanksVariable = "MPI_LOCALNRANKS"

// ProviderName is the form in which providers' names are compared.
func ProviderName(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// NamedProvider returns the provider that the environment asks for, or "".
func NamedProvider() string { return ProviderName(os.Getenv(ProviderVariable)) }

// Launcher is what the environment says about the program that started this process.
type Launcher struct {
	Name string
	// Size is the number of ranks, or 0 if the launcher does not say.
	Size int
	// Advice is how to start a pure-Go program instead. It is empty if the launcher serves PMI-1.
	Advice string
}

// SpeaksPMI reports whether a pure-Go program can join the job.
func (l Launcher) SpeaksPMI() bool { return l.Advice == "" }

const (
	buildWithMPI = "build it with -tags mpi against that MPI"
	useAnother   = buildWithMPI + ", or start it with `gompio run`, MPICH's mpiexec or `srun --mpi=pmi2`"
)

// launchers is in order of precedence: mpirun may itself run inside a step of Slurm's.
var launchers = []struct{ sign, size, name, advice string }{
	{pmi.DescriptorVariable, pmi.SizeVariable, "a PMI launcher", ""},
	{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun", useAnother},
	{"PMI_PORT", pmi.SizeVariable, "a launcher that serves PMI on a port", "leave out -pmi-port, or " + buildWithMPI},
	{"SLURM_STEP_NUM_TASKS", "SLURM_STEP_NUM_TASKS", "srun without PMI-1", "use `srun --mpi=pmi2`, or build it with -tags mpi against the site's MPI"},
	{"PMIX_RANK", "", "a PMIx launcher", useAnother},
	{pmi.RankVariable, pmi.SizeVariable, "a launcher that gives no " + pmi.DescriptorVariable, useAnother},
	{"PALS_RANKID", "", "PALS", useAnother},
	{"ALPS_APP_PE", "", "aprun", useAnother},
}

// Detect finds the launcher of this process. One that gompio cannot talk to counts only if it may
// have started other ranks, since a lone process is a whole job.
func Detect() (Launcher, bool) {
	for _, known := range launchers {
		if os.Getenv(known.sign) == "" {
			continue
		}
		size, _ := strconv.Atoi(strings.TrimSpace(os.Getenv(known.size))) // 0 stands for unknown.
		l := Launcher{Name: known.name, Size: size, Advice: known.advice}
		return l, l.SpeaksPMI() || size != 1
	}
	return Launcher{}, false
}

// Launched reports whether this process is a rank of some launcher's job.
func Launched() bool {
	_, launched := Detect()
	return launched
}
