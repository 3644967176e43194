"""The peers' side of bench/checkpoints, and its table.

peers.py h5py|tensorstore DIRECTORY SIDE REPEATS FROM   prints lines of "NAME SECONDS BYTES"
peers.py table                                          reads such lines

FROM is DIRECTORY as the loads reach it.
"""
import os
import pathlib
import shutil
import sys
import time

import numpy as np


def fields(side, first, end):
    z, y, x = np.ogrid[first:end, :side, :side]
    return [np.sin((z + k) / 17 + y / 23 + x / 29) for k in range(3)]


def chunk(side):
    """About 1 MiB, and within one rank's block."""
    return [side // 8, side // 8, side]


def measure(name, repeats, data, save, load, remove, timed, loud=True):
    loaded, saves, loads = [np.ones_like(array) for array in data], [], []
    for i in range(repeats):
        saves.append(timed(save, i))
        loads.append(timed(load, i, loaded))
        assert all(map(np.array_equal, data, loaded))
        size = remove(i)
    if loud:
        print(f"{name}-save", min(saves), size)
        print(f"{name}-load", min(loads), 0)


def run_h5py(directory, side, repeats, source):
    import h5py
    from mpi4py import MPI

    world = MPI.COMM_WORLD
    mine = slice(side * world.rank // world.size, side * (world.rank + 1) // world.size)
    data = fields(side, mine.start, mine.stop)

    def timed(work, *args):
        world.Barrier()
        start = time.perf_counter()
        work(*args)
        return world.allreduce(time.perf_counter() - start, MPI.MAX)

    def save(i):
        with h5py.File(f"{directory}/{i}.h5", "w", driver="mpio", comm=world) as file:
            for k, array in enumerate(data):
                dataset = file.create_dataset(f"field{k}", (side,) * 3, "f8", chunks=tuple(chunk(side)), fletcher32=True, fill_time="never")
                with dataset.collective:
                    dataset[mine] = array
            file.flush()  # MPI_File_sync

    def load(i, into):
        with h5py.File(f"{source}/{i}.h5", "r", driver="mpio", comm=world) as file:
            for k, array in enumerate(into):
                file[f"field{k}"].read_direct(array, mine)

    def remove(i):
        if world.rank == 0:
            size = os.path.getsize(f"{directory}/{i}.h5")
            os.remove(f"{directory}/{i}.h5")
            return size

    measure("h5py", repeats, data, save, load, remove, timed, world.rank == 0)


def run_tensorstore(directory, side, repeats, source):
    """One process with all the data and a thread on every core. It syncs each file by default."""
    import tensorstore as ts

    exact = fields(side, 0, side)
    rounded = [np.floor(1024 * array) / 1024 for array in exact]
    zstd = [{"name": "zstd", "configuration": {"level": 1}}]

    def timed(work, *args):
        start = time.perf_counter()
        work(*args)
        return time.perf_counter() - start

    def spec(folder, i, k):
        return {"driver": "zarr3", "kvstore": {"driver": "file", "path": f"{folder}/{i}.zarr/field{k}"}}

    def save(i):
        sharding = {"chunk_shape": chunk(side), "codecs": [{"name": "bytes"}, *compression, {"name": "crc32c"}]}
        metadata = {"shape": [side] * 3, "data_type": "float64", "codecs": [{"name": "sharding_indexed", "configuration": sharding}],
                    "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [side // shards, side, side]}}}
        arrays = [ts.open(spec(directory, i, k) | {"metadata": metadata}, create=True) for k in range(3)]
        for write in [array.result().write(values, can_reference_source_data_indefinitely=True) for array, values in zip(arrays, data)]:
            write.result()

    def load(i, into):
        arrays = [ts.open(spec(source, i, k)) for k in range(3)]
        for read in [ts.array(values, copy=False).write(array.result()) for array, values in zip(arrays, into)]:
            read.result()

    def remove(i):
        size = sum(file.stat().st_size for file in pathlib.Path(f"{directory}/{i}.zarr").rglob("*") if file.is_file())
        shutil.rmtree(f"{directory}/{i}.zarr")
        return size

    for name, data, compression in ("tensorstore", exact, []), ("tensorstore-zstd", exact, zstd), ("tensorstore-zstd-rounded", rounded, zstd):
        for shards in 1, 8:  # The table takes the faster.
            measure(name, repeats, data, save, load, remove, timed)


def table():
    best = {}
    for name, seconds, size in map(str.split, sys.stdin):
        best[name] = min(best.get(name, (float("inf"),)), (float(seconds), int(size)))
    for name, (seconds, size) in best.items():
        print(f"{name:30}{1000 * seconds:9.1f} ms" + (f"{size / 2**20:9.1f} MiB" if size else ""))
    print()
    for ours, theirs in ("set-save", "npy-save"), ("pause", "copy"):
        print(f"{ours} takes {best[ours][0] / best[theirs][0]:.2f}x the time of {theirs}")
    for ours, theirs in ("set", "h5py"), ("set", "tensorstore"), ("set-zstd", "tensorstore-zstd"), ("set-zstd-rounded", "tensorstore-zstd-rounded"):
        for verb in "save", "load":
            print(f"{ours}-{verb} is {best[f'{theirs}-{verb}'][0] / best[f'{ours}-{verb}'][0]:.2f}x as fast as {theirs}")


if sys.argv[1] == "table":
    table()
else:
    {"h5py": run_h5py, "tensorstore": run_tensorstore}[sys.argv[1]](sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), sys.argv[5])
