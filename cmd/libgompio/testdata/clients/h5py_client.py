"""Writes contiguous, chunked and compressed datasets to the file argv[1], and reads them back."""
import sys

import h5py
import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
whole = np.arange(96 * 24 * world.size, dtype="f8").reshape(96, -1)
mine = np.s_[:, 24 * world.rank:24 * (world.rank + 1)]
layouts = {
    "contiguous": {},
    "chunked": {"chunks": (16, 10)},
    "compressed": {"chunks": (16, 10), "compression": "gzip"},
}

with h5py.File(sys.argv[1], "w", driver="mpio", comm=world) as file:
    for name, options in layouts.items():
        dataset = file.create_dataset(name, whole.shape, "f8", track_times=False, **options)
        with dataset.collective:
            dataset[mine] = whole[mine]
    file.create_dataset("independent", whole.shape, "f8", track_times=False)[mine] = whole[mine]

with h5py.File(sys.argv[1], "r", driver="mpio", comm=world) as file:
    for dataset in file.values():
        with dataset.collective:
            assert (dataset[mine] == whole[mine]).all()
        assert (dataset[...] == whole).all()
