"""exchange.py write|check DIRECTORY DTYPE,... SHAPE...: NumPy's side of the tests. A shape is like 2x3."""
import io
import itertools
import pathlib
import sys

import numpy as np

verb, directory, dtypes, *shapes = sys.argv[1:]
for dtype, text in itertools.product(dtypes.split(","), shapes):
    shape = tuple(int(length) for length in text.split("x") if length)
    numbers = np.arange(np.prod(shape, dtype=int)) % 101
    array = {"b": numbers % 3 == 0, "c": numbers - 2j * numbers}.get(dtype[0], numbers).astype(dtype).reshape(shape)
    stem = pathlib.Path(directory, f"{dtype}-{text}")
    if verb == "check":
        loaded, saved = np.load(f"{stem}.npy"), io.BytesIO()
        assert loaded.dtype == array.dtype and loaded.shape == shape and np.array_equal(loaded, array), stem
        np.save(saved, array)
        ours, theirs = pathlib.Path(f"{stem}.npy").read_bytes(), saved.getvalue()
        assert ours[:len(theirs)].replace(b"}\t \t", b"}   ", 1) == theirs, stem
        assert array.size == 0 or np.array_equal(np.load(f"{stem}.npy", mmap_mode="r"), array), stem
        print(stem)
        continue
    for version, (endian, prefix), order in itertools.product((1, 2, 3), (("little", "<"), ("big", ">")), "CF"):
        with open(f"{stem}-{version}-{endian}-{order}.npy", "wb") as file:
            np.lib.format.write_array(file, array.astype(prefix + dtype, order=order), (version, 0))
