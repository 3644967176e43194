"""Writes the file argv[1] through most kinds of MPI-IO call, and reads it back."""
import sys

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, ranks = world.rank, world.size
file = MPI.File.Open(world, sys.argv[1], MPI.MODE_RDWR | MPI.MODE_CREATE)
assert MPI.File.f2py(file.py2f()) == file and MPI.File.fromint(file.toint()) == file

columns = MPI.DOUBLE.Create_subarray([50, 7 * ranks], [50, 7], [0, 7 * rank]).Commit()
block = np.arange(350.0) + 1000 * rank
file.Set_view(0, MPI.DOUBLE, columns)
columns.Free()
file.Write_all(block)
changed = block + 1
requests = [MPI.REQUEST_NULL, file.Iwrite_all(changed)]
if MPI.Get_version() >= (4, 1) or "gompio_version" in file.Get_info():  # mpi4py calls what it finds defined
    while not MPI.Request.Get_status_all(requests):
        pass
    assert MPI.Request.Get_status_any(requests) == (1, True) and MPI.Request.Get_status_some(requests) == [1]
MPI.Request.Waitall(requests)
file.Write_all_begin(block)
file.Write_all_end(block)

back, status = np.empty(350), MPI.Status()
file.Read_at_all(350, back, status)
assert (back == block + 1).all() and status.Get_count(MPI.DOUBLE) == 350

file.Set_view(3 * 350 * 8 * ranks, MPI.INT, MPI.INT, "external32")
file.Write_ordered(np.full(rank + 1, rank, "i"))
file.Sync()
try:
    file.Seek(-1)
    raise SystemExit("a negative position was accepted")
except MPI.Exception as error:
    assert error.Get_error_class() == MPI.ERR_ARG or "gompio_version" not in file.Get_info()
file.Close()
