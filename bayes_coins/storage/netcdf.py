"""The file round a result: its format version, and a checksum."""

import hashlib
import io
import json
from pathlib import Path
from typing import BinaryIO

import xarray as xr

from bayes_coins import progress
from bayes_coins.files import FilePath
from bayes_coins.results.base import Result, plain
from bayes_coins.storage.layout import Nodes, Saved, packed, unpacked
from em_baseline.checks import InputError

FORMAT = 1
_HDF5 = b"\x89HDF\r\n\x1a\n"
# HDF5 ignores what follows its own end, and does not notice damage to most of what precedes it.
_SEAL = b"\nbayes-coins sha256 "
_SEAL_LENGTH = len(_SEAL) + 64
_WORTH_COMPRESSING = 10_000


def write_result(result: Result, file: BinaryIO) -> None:
    progress.say("Saving the result")
    record, nodes = packed(result)
    attrs = {"bayes_coins_format": FORMAT, "bayes_coins_record": json.dumps(plain(record))}
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **nodes})
    encoding = {
        f"/{path}": {
            name: {"zlib": True, "complevel": 1, "shuffle": True}
            for name, variable in data.data_vars.items()
            if variable.size > _WORTH_COMPRESSING and variable.dtype.kind in "ib"
        }
        for path, data in nodes.items()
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
        opened = xr.open_groups(io.BytesIO(contents), engine="h5netcdf", phony_dims="sort")
        nodes: Nodes = {name.strip("/"): data.load() for name, data in opened.items()}
    except (OSError, ValueError, KeyError, RuntimeError):
        raise damaged from None
    for data in nodes.values():
        data.close()
    attrs = nodes.pop("").attrs
    if "bayes_coins_format" not in attrs:
        raise InputError(f"{path} is a netCDF file, but not a result saved by bayes-coins.")
    if attrs["bayes_coins_format"] != FORMAT:
        raise InputError(
            f"{path} has format {attrs['bayes_coins_format']}, from a newer bayes-coins; this one "
            f"reads format {FORMAT}. Upgrade to open it."
        )
    try:
        return unpacked(json.loads(attrs["bayes_coins_record"]), nodes)
    except (KeyError, TypeError, ValueError, IndexError):
        raise damaged from None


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
