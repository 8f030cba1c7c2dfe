"""Rounds, and the table that they came from, as a record and arrays."""

import numpy as np

from bayes_coins.storage.nodes import Node, Record, Variables
from bayes_coins.tables.kept import KeptTable
from bayes_coins.tables.origin import Origin, origin_of
from em_baseline.data.covariates import values_of
from em_baseline.data.names import Coded
from em_baseline.data.rounds import Rounds

_ROW = ("row",)
_COVARIATES = ("covariates", "weight_covariates")


def pack_rounds(rounds: Rounds) -> tuple[Record, Node]:
    origin, arrays = pack_origin(origin_of(rounds))
    dims = ("row", "slot")[: rounds.heads.ndim]
    arrays |= {"heads": (dims, rounds.heads), "tosses": (dims, rounds.tosses)}
    if not rounds.measured.all():
        arrays["measured"] = dims, rounds.measured
    if (rounds.counts != 1).any():
        arrays["counts"] = _ROW, rounds.counts
    by_row = {
        "label": rounds.labels,
        "same_coin": rounds.same_coin,
        "item": None if rounds.wide else rounds.items,
    }
    arrays |= {name: (_ROW, coded.codes) for name, coded in by_row.items() if coded is not None}
    record: Record = {
        "origin": origin,
        "label_names": rounds.label_names,
        "item_names": rounds.item_names,
    }
    for kind, given in zip(_COVARIATES, (rounds.covariates, rounds.weight_covariates), strict=True):
        columns = given.by_row() if given else {}
        # A column's name could be anything, so the arrays are numbered.
        record[kind] = [(name, getattr(column, "names", None)) for name, column in columns.items()]
        arrays |= {
            f"{kind}_{i}": (_ROW, values_of(column)) for i, column in enumerate(columns.values())
        }
    return record, Node(arrays)


def unpack_rounds(record: Record, node: Node) -> Rounds:
    def coded(name: str, names: list[str]) -> Coded | None:
        return Coded(node[name], tuple(names)) if name in node.variables else None

    def column(name: str, levels: list[str] | None) -> object:
        return node[name] if levels is None else coded(name, levels)

    heads, measured = node["heads"], node.get("measured")
    covariates, weight_covariates = (
        {
            f"C({name})" if levels else name: column(f"{kind}_{i}", levels)
            for i, (name, levels) in enumerate(record[kind])
        }
        for kind in _COVARIATES
    )
    return Rounds(
        heads if measured is None else np.ma.masked_array(heads, ~measured),
        node["tosses"],
        counts=node.get("counts"),
        labels=coded("label", record["label_names"]),
        same_coin=coded("same_coin", []),
        items=record["item_names"] if heads.ndim == 2 else coded("item", record["item_names"]),
        covariates=covariates,
        weight_covariates=weight_covariates,
        source=record["origin"] and unpack_origin(record["origin"], node),
    )


def pack_origin(origin: Origin | None) -> tuple[Record | None, Variables]:
    if origin is None:
        return None, {}
    record = {n: getattr(origin, n) for n in ("name", "columns", "options", "notes", "line_word")}
    arrays: Variables = {"line": (_ROW, origin.lines)}
    if cells := origin.cells:
        cells = cells if origin.options.get("keep_columns") else cells.without_unused()
        record["header"] = cells.header
        record["part_ends"] = np.cumsum([len(part) for part in cells.parts])
        arrays["table"] = ("byte",), np.frombuffer(b"".join(cells.parts), dtype=np.uint8)
        arrays["used"] = ("table_row",), cells.used
    return record, arrays


def unpack_origin(record: Record, node: Node) -> Origin:
    cells = None
    if "header" in record:
        parts = np.split(node["table"], record["part_ends"][:-1])
        cells = KeptTable(tuple(record["header"]), tuple(map(bytes, parts)), node["used"])
    return Origin(
        record["name"],
        record["columns"],
        record["options"],
        tuple(record["notes"]),
        record["line_word"],
        node["line"],
        cells,
    )
