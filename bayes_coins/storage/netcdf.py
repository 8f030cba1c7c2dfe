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
from bayes_coins.storage.nodes import Node, Nodes
from em_baseline.checks import InputError

FORMAT = 3  # the one that is written; `migration` reads those before it
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"  # the first bytes of every netCDF-4 file

# HDF5 ignores what follows its own end, and does not notice damage to most of what precedes it.
_SEAL = b"\nbayes-coins sha256 "
_SEAL_LENGTH = len(_SEAL) + 64  # with the checksum in hexadecimal

_WORTH_COMPRESSING = 10_000  # values in an array
_COMPRESSION = {"zlib": True, "complevel": 1, "shuffle": True}  # the quickest there is
_READING = {
    "phony_dims": "sort",  # so that a foreign HDF5 file opens, and can be told to be foreign
    "decode_vlen_strings": True,  # names come back as text, and not as bytes
    "locking": False,  # the file may be open elsewhere
}


def write_result(result: Result, file: BinaryIO) -> None:
    """Write a whole result, and then its checksum."""
    progress.say("Saving the result")
    record, nodes = packed(result)
    attrs = {"bayes_coins_format": FORMAT, "bayes_coins_record": json.dumps(plain(record))}
    datasets = {"/": xr.Dataset(attrs=attrs)}
    datasets |= {path: node.dataset() for path, node in nodes.items()}
    encoding = {f"/{path}": _compression_for(node) for path, node in nodes.items()}
    # Built in memory, since HDF5 does not fail cleanly on a full disk.
    contents = xr.DataTree.from_dict(datasets).to_netcdf(engine="h5netcdf", encoding=encoding)
    file.write(contents)
    file.write(_seal(contents))


def _compression_for(node: Node) -> dict[str, dict[str, int]]:
    """Compress only large arrays of integers or booleans, since random floats hardly shrink."""
    return {
        name: dict(_COMPRESSION)
        for name, (_, values) in node.variables.items()
        if values.size > _WORTH_COMPRESSING and values.dtype.kind in "ib"
    }


def load(path: FilePath) -> Saved:
    """Open a result that `save` or `--out` wrote to a .nc file, in this release or an older one.

    Parameters
    ----------
    path : str or path
        The .nc file.

    Returns
    -------
    Comparison, Choice, Groups or Study
        Whichever was saved. Nothing is fitted again.

    Raises
    ------
    InputError
        If the file cannot be read, is damaged, is not a result, or is from a newer release.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> from tempfile import TemporaryDirectory
    >>> comparison = bc.compare(bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10), method="em")
    >>> with TemporaryDirectory() as folder:
    ...     comparison.save(f"{folder}/result.nc")
    ...     loaded = bc.load(f"{folder}/result.nc")
    >>> loaded.to_dict() == comparison.to_dict()
    True
    """
    progress.say("Opening the result")
    _check_seal(path)
    nodes = _read_nodes(path)
    attrs = nodes.pop("").attrs  # those of the root
    if "bayes_coins_format" not in attrs:
        raise InputError(f"{path} is a netCDF file, but not a result saved by bayes-coins.")
    file_format = attrs["bayes_coins_format"]
    if file_format not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format {file_format}, from a newer bayes-coins; this one reads formats up "
            f"to {FORMAT}. Upgrade to open it."
        )
    try:
        record, nodes = migrated(file_format, json.loads(attrs["bayes_coins_record"]), nodes)
        return unpacked(record, nodes)
    except KeyError, TypeError, ValueError, IndexError:
        raise _damaged(path) from None


def _damaged(path: FilePath) -> InputError:
    return InputError(f"{path} is damaged, and cannot be read as a result.")


def _check_seal(path: FilePath) -> None:
    """Refuse a file whose checksum is wrong. One that has none is left for HDF5 to judge."""
    contents = _contents(Path(path))
    body = memoryview(contents)[:-_SEAL_LENGTH]
    seal = contents[-_SEAL_LENGTH:]
    if seal.startswith(_SEAL) and seal != _seal(body):
        raise _damaged(path)


def _seal(contents: memoryview) -> bytes:
    return _SEAL + hashlib.sha256(contents).hexdigest().encode()


def _contents(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            if file.read(len(_HDF5_SIGNATURE)) != _HDF5_SIGNATURE:
                raise InputError(f"{path} is not a saved result; make one with --out result.nc.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _read_nodes(path: FilePath) -> Nodes:
    try:
        # By its path: after failing on a file in memory, HDF5 crashes as Python exits. And not by
        # xarray, which may answer from an older file that it still has open under that path.
        with h5netcdf.File(Path(path), "r", **_READING) as file:
            return dict(_nodes_from(file))
    except OSError, ValueError, KeyError, RuntimeError:
        raise _damaged(path) from None


def _nodes_from(group: h5netcdf.Group) -> Iterator[tuple[str, Node]]:
    """Yield the path and the contents of a netCDF group, and of every group within it."""
    dataset = xr.open_dataset(xr.backends.H5NetCDFStore(group)).load()
    yield group.name.strip("/"), Node.of(dataset)
    for child in group.groups.values():
        yield from _nodes_from(child)
