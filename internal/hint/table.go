// Package hint reads, checks and reports MPI-IO hints.
package hint

// key indexes the table.
type key int

const (
	cbBufferSize key = iota
	cbNodes
	cbConfigList
	cbRead
	cbWrite
	cbAlignment
	noIndependent
	algorithm
	sharedWindows
	dsRead
	dsWrite
	readBuffer
	writeBuffer
	filePerm
	stripingUnit
	stripingFactor
	startDevice
	coRatio
	directRead
	directWrite
	groupLock
	strict
	keys
)

// A Definition describes one hint.
type Definition struct {
	Key     string `json:"key"`
	Values  string `json:"values"`
	Meaning string `json:"meaning"`
}

type entry struct {
	key     string
	kind    *kind
	scope   scope
	meaning string
}

// scope says who must agree on a hint, and who uses it.
type scope int

const (
	common    scope = iota // the same on all ranks
	perRank                // each rank's own
	forDriver              // the same on all ranks, and passed to the driver at open
)

var table = [keys]entry{
	cbBufferSize:   {"cb_buffer_size", bufferSize, common, "size of an aggregator's window"},
	cbNodes:        {"cb_nodes", positive, common, "number of aggregators"},
	cbConfigList:   {"cb_config_list", hostList, common, "aggregators on each host"},
	cbRead:         {"romio_cb_read", choice, common, "two-phase collective reads, where they are possible"},
	cbWrite:        {"romio_cb_write", choice, common, "two-phase collective writes, where they are possible"},
	cbAlignment:    {"romio_cb_fr_alignment", bufferSize, common, "boundary on which file domains meet"},
	noIndependent:  {"romio_no_indep_rw", onOff, common, "true enables two-phase reads and writes, whatever is given with it"},
	algorithm:      {"gompio_algorithm", algorithms, common, "the collective algorithm; a call that cannot use it fails"},
	sharedWindows:  {"gompio_shared_windows", choice, common, "disable sends data in messages within a node too"},
	dsRead:         {"romio_ds_read", choice, perRank, "sieved reads"},
	dsWrite:        {"romio_ds_write", choice, common, "enable lets writes rewrite the holes between their pieces, under locks"},
	readBuffer:     {"ind_rd_buffer_size", bufferSize, perRank, "buffer for independent reads"},
	writeBuffer:    {"ind_wr_buffer_size", bufferSize, perRank, "buffer for independent writes"},
	filePerm:       {"file_perm", permission, common, "permission of a new file, before the umask"},
	stripingUnit:   {"striping_unit", stripeSize, forDriver, "stripe size of a new Lustre or CephFS file"},
	stripingFactor: {"striping_factor", countOrAny, forDriver, "stripe count of a new Lustre or CephFS file; -1 for all OSTs"},
	startDevice:    {"start_iodevice", countOrAny, forDriver, "first OST of a new Lustre file; -1 for any"},
	coRatio:        {"romio_lustre_co_ratio", positive, forDriver, "aggregators for each OST"},
	directRead:     {"direct_read", onOff, forDriver, "direct reads on Lustre"},
	directWrite:    {"direct_write", onOff, forDriver, "direct writes on Lustre"},
	groupLock:      {"gompio_lustre_group_lock", onOff, forDriver, "hold a Lustre group lock while the file is open"},
	strict:         {"gompio_strict_hints", onOff, common, "make every warning about a hint an error"},
}

const (
	driverKey    = "gompio_driver"
	bufferingKey = "collective_buffering"
)

// aliases are OMPIO's names, and that of ROMIO's Lustre driver.
var aliases = map[string]key{"stripe_size": stripingUnit, "stripe_width": stripingFactor, "romio_lustre_start_iodevice": startDevice}

// inert keys are known but change nothing: they tune what this engine does not have, or they
// are only reported, and come back from libraries that pass on all that they were told.
var inert = []string{
	"romio_synchronized_flush", "romio_cb_pfr", "romio_cb_fr_type", "romio_cb_fr_types", "romio_cb_ds_threshold",
	"romio_cb_alltoall", "romio_min_fdomain_size", "romio_lustre_coll_threshold", "romio_lustre_ds_in_coll",
	"romio_filesystem_type", "romio_aggregator_list", "romio_visibility_immediate",
	"mpi_memory_alloc_kinds", "mpi_assert_memory_alloc_kinds", "access_style", "cb_block_size", "chunked",
	"chunked_item", "chunked_size", "filename", "io_node_list", "nb_proc", "num_io_nodes",
	"gompio_version", "gompio_provider", "gompio_shared_pointer",
}

// Definitions lists the hints that have an effect.
func Definitions() []Definition {
	var list []Definition
	for _, e := range table {
		list = append(list, Definition{e.key, e.kind.values, e.meaning})
	}
	return append(list,
		Definition{driverKey, "a driver's name", "the driver; the open fails if there is none"},
		Definition{bufferingKey, onOff.values, "false disables two-phase reads and writes"},
		Definition{"stripe_size", stripeSize.values, "striping_unit"},
		Definition{"stripe_width", countOrAny.values, "striping_factor"})
}
