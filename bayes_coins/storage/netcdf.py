"""The file round a result: its format version, and a checksum."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import h5netcdf
import xarray as xr

from bayes_coins import progress
from bayes_coins.files import FilePath
from bayes_coins.results.base import Result, plain
from bayes_coins.storage.layout import Saved, packed, unpacked
from bayes_coins.storage.migration import migrated
from bayes_coins.storage.nodes import Node
from em_baseline.checks import InputError

FORMAT = 3
_HDF5 = b"\x89HDF\r\n\x1a\n"
# HDF5 ignores what follows its own end, and does not notice damage to most of what precedes it.
_SEAL = b"\nbayes-coins sha256 "
_SEAL_LENGTH = len(_SEAL) + 64
_WORTH_COMPRESSING = 10_000
_READING = {"phony_dims": "sort", "decode_vlen_strings": True, "locking": False}


def write_result(result: Result, file: BinaryIO) -> None:
    progress.say("Saving the result")
    record, nodes = packed(result)
    attrs = {"bayes_coins_format": FORMAT, "bayes_coins_record": json.dumps(plain(record))}
    tree = xr.DataTree.from_dict(
        {"/": xr.Dataset(attrs=attrs), **{p: node.dataset() for p, node in nodes.items()}}
    )
    encoding = {
        f"/{path}": {
            name: {"zlib": True, "complevel": 1, "shuffle": True}
            for name, (_, values) in node.variables.items()
            if values.size > _WORTH_COMPRESSING and values.dtype.kind in "ib"
        }
        for path, node in nodes.items()
    }
    # Built in memory, since HDF5 does not fail cleanly on a full disk.
    contents = tree.to_netcdf(engine="h5netcdf", encoding=encoding)
    file.write(contents)
    file.write(_seal(contents))


def load(path: FilePath) -> Saved:
    """Return the result that `save` or `--out` wrote to a .nc file."""
    progress.say("Opening the result")
    contents = _contents(Path(path))
    damaged = InputError(f"{path} is damaged, and cannot be read as a result.")
    body, seal = memoryview(contents)[:-_SEAL_LENGTH], contents[-_SEAL_LENGTH:]
    if seal.startswith(_SEAL) and seal != _seal(body):
        raise damaged
    try:
        # By its path: after failing on a file in memory, HDF5 crashes as Python exits. And not by
        # xarray, which may answer from an older file that it still has open under that path.
        with h5netcdf.File(Path(path), "r", **_READING) as file:
            nodes = dict(_nodes(file))
    except OSError, ValueError, KeyError, RuntimeError:
        raise damaged from None
    attrs = nodes.pop("").attrs
    if "bayes_coins_format" not in attrs:
        raise InputError(f"{path} is a netCDF file, but not a result saved by bayes-coins.")
    if (found := attrs["bayes_coins_format"]) not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format {found}, from a newer bayes-coins; this one reads formats up to "
            f"{FORMAT}. Upgrade to open it."
        )
    try:
        record = json.loads(attrs["bayes_coins_record"])
        return unpacked(*migrated(found, record, nodes))
    except KeyError, TypeError, ValueError, IndexError:
        raise damaged from None


def _nodes(group: h5netcdf.Group) -> Iterator[tuple[str, Node]]:
    yield group.name.strip("/"), Node.of(xr.open_dataset(xr.backends.H5NetCDFStore(group)).load())
    for child in group.groups.values():
        yield from _nodes(child)


def _contents(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            if file.read(len(_HDF5)) != _HDF5:
                raise InputError(f"{path} is not a saved result; make one with --out result.nc.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _seal(contents: memoryview) -> bytes:
    return _SEAL + hashlib.sha256(contents).hexdigest().encode()
