"""libraries.py write|check DIRECTORY: the side of zarr-python, xarray and tensorstore in the tests.

Cell i of each array, in C order, is made of i % 101 as in exchange.py.
"""
import pathlib
import sys
import warnings

import numpy as np
import tensorstore as ts
import xarray as xr
import zarr
from zarr.codecs import BytesCodec, Crc32cCodec, GzipCodec, ShardingCodec, TransposeCodec, ZstdCodec

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128".split()
SHAPE = (31, 20, 43)


def numbered(shape, dtype):
    numbers = np.arange(np.prod(shape, dtype=int)) % 101
    return {"b": numbers % 3 == 0, "c": numbers - 2j * numbers}.get(dtype[0], numbers).astype(dtype).reshape(shape)


def spec(path):
    return {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}


def check(directory):
    warnings.simplefilter("error")
    for path in sorted(directory.glob("ours-*")):
        group, dataset = zarr.open_group(path, mode="r"), xr.open_zarr(path, chunks=None)
        plain = zarr.open_group(path, mode="r", use_consolidated=False)
        assert group.attrs["step"] == dataset.attrs["step"] == 7 and sorted(plain.keys()) == sorted(dataset.data_vars)
        for name, array in group.arrays():
            want = numbered(array.shape, array.dtype.name)
            for got in array[...], plain[name][...], dataset[name].values, ts.open(spec(path / name)).result().read().result():
                assert got.dtype == want.dtype and np.array_equal(got, want), (path, name)
            print(path.name, name, array.dtype.name, *dataset[name].dims)


def write(directory):
    values = numbered(SHAPE, "int32")
    theirs = zarr.open_group(directory / "theirs", mode="w", attributes={"step": 7, "limit": float("nan")})
    for dtype in DTYPES:
        theirs.create_array(dtype, data=numbered(SHAPE, dtype), chunks=(8, 7, 43), serializer=BytesCodec(endian="big"))
    theirs.create_array("lone", shape=(), dtype="int32", fill_value=5)[...] = 0
    theirs.create_array("empty", shape=(3, 0), dtype="int32")
    for name, sharding in {"holes": {}, "sharded-holes": {"shards": (4,)}}.items():
        theirs.create_array(name, shape=(9,), dtype="float32", chunks=(2,), fill_value=np.inf, **sharding)[2:4] = 1
    index_first = ShardingCodec(chunk_shape=(4, 5, 11), codecs=[BytesCodec(), Crc32cCodec(), ZstdCodec(checksum=True)],
                                index_codecs=[BytesCodec()], index_location="start")
    for name, options in {
        "default": {},
        "raw": {"compressors": None, "chunks": (5, 20, 9), "chunk_key_encoding": {"name": "v2", "separator": "."}},
        "sharded": {"chunks": (4, 5, 11), "shards": (16, 10, 44), "compressors": [ZstdCodec(level=9), Crc32cCodec()]},
        "index-first": {"chunks": (16, 10, 44), "serializer": index_first, "compressors": None},
        "zstd-around": {"chunks": (16, 10, 44), "serializer": ShardingCodec(chunk_shape=(4, 5, 11))},
    }.items():
        zarr.create_array(directory / f"array-zarr-{name}", data=values, **options)
    codecs = [{"name": "bytes"}, {"name": "zstd"}, {"name": "crc32c"}]
    sharded = [{"name": "sharding_indexed", "configuration": {"chunk_shape": [4, 5, 11], "codecs": codecs}}]
    nested = [{"name": "sharding_indexed", "configuration": {"chunk_shape": [8, 10, 22], "codecs": sharded}}]
    for name, chain in {"default": None, "checked": codecs, "sharded": sharded, "nested": nested}.items():
        metadata = {"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [16, 10, 44]}}, "codecs": chain} if chain else {}
        ts.open(spec(directory / f"array-tensorstore-{name}") | {"metadata": metadata}, create=True, shape=SHAPE, dtype=ts.int32).result()[...] = values

    xr.Dataset({"a": (("z", "y", "x"), values)}).to_zarr(directory / "group-xarray", zarr_format=3)
    xr.open_zarr(directory / "source", chunks=None).to_zarr(directory / "group-copied", zarr_format=3)
    zarr.open_group(directory / "source")["a"][0, 0, 0] = 99

    zarr.create_array(directory / "unread-gzip", data=values, compressors=GzipCodec())
    zarr.create_array(directory / "unread-transpose", data=values, filters=[TransposeCodec(order=(2, 1, 0))])
    zarr.create_array(directory / "unread-float16", data=values.astype("float16"))
    zarr.create_array(directory / "unread-string", shape=SHAPE, dtype=str)
    zarr.create_array(directory / "unread-format 2", data=values, zarr_format=2)


{"write": write, "check": check}[sys.argv[1]](pathlib.Path(sys.argv[2]))
