"""Rounds, and the table that they came from, as a record and arrays."""

from dataclasses import asdict
from typing import Any

import numpy as np

from bayes_coins.storage.nodes import Node, Record, Variables
from bayes_coins.tables.kept import KeptTable
from bayes_coins.tables.origin import Coding, Origin, origin_of
from em_baseline.data.answers import Answers
from em_baseline.data.covariates import Covariates, values_of
from em_baseline.data.names import Coded
from em_baseline.data.rounds import Rounds

BY_ROW = ("row",)  # the dimensions of most arrays
_BY_ROW_AND_ITEM = ("row", "slot")  # those of a wide table's counts


# The rounds


def pack_rounds(rounds: Rounds) -> tuple[Record, Node]:
    """Return the rounds' names as a record, and their arrays. One that says nothing is left out."""
    origin, arrays = pack_origin(origin_of(rounds))
    dims = _BY_ROW_AND_ITEM if rounds.heads.ndim == 2 else BY_ROW
    arrays["heads"] = dims, rounds.heads
    arrays["tosses"] = dims, rounds.tosses
    if not rounds.measured.all():
        arrays["measured"] = dims, rounds.measured
    if (rounds.counts != 1).any():
        arrays["counts"] = BY_ROW, rounds.counts
    if rounds.labels is not None:
        arrays["label"] = BY_ROW, rounds.labels.codes
    if rounds.same_coin is not None:
        arrays["same_coin"] = BY_ROW, rounds.same_coin.codes
    if rounds.items is not None and not rounds.wide:
        arrays["item"] = BY_ROW, rounds.items.codes

    record: Record = {
        "origin": origin,
        "label_names": rounds.label_names,
        "item_names": rounds.item_names,
    }
    if rounds.answers is not None:
        record["answers"] = rounds.answers.names
        arrays["answer"] = dims, np.ascontiguousarray(rounds.answers.codes)
    for kind in ("covariates", "weight_covariates"):
        record[kind], columns = _pack_covariates(kind, getattr(rounds, kind))
        arrays |= columns
    return record, Node(arrays)


def unpack_rounds(record: Record, node: Node) -> Rounds:
    """Return the rounds that `pack_rounds` took apart."""
    heads = node["heads"]
    measured = node.get("measured")
    if measured is not None:
        heads = np.ma.masked_array(heads, ~measured)
    item_names = record["item_names"]
    is_wide = heads.ndim == 2
    answers = None
    if "answers" in record:
        names = {item: tuple(of_item) for item, of_item in record["answers"].items()}
        answers = Answers(node["answer"], names)
    return Rounds(
        heads=heads,
        tosses=node["tosses"],
        counts=node.get("counts"),
        labels=_coded(node, "label", record["label_names"]),
        same_coin=_coded(node, "same_coin", []),
        items=item_names if is_wide else _coded(node, "item", item_names),
        covariates=_unpack_covariates("covariates", record, node),
        weight_covariates=_unpack_covariates("weight_covariates", record, node),
        source=None if record["origin"] is None else unpack_origin(record["origin"], node),
        answers=answers,
    )


def _coded(node: Node, variable: str, names: list[str]) -> Coded | None:
    codes = node.get(variable)
    return None if codes is None else Coded(codes, tuple(names))


def _pack_covariates(kind: str, covariates: Covariates | None) -> tuple[list[Any], Variables]:
    """Return each column's name with its levels, which are None for numbers; and the arrays."""
    described = []
    arrays: Variables = {}
    columns = {} if covariates is None else covariates.by_row()
    for index, (name, column) in enumerate(columns.items()):
        levels = column.names if isinstance(column, Coded) else None
        described.append((name, levels))
        # A column's name could be anything, so the arrays are numbered.
        values = values_of(column)
        arrays[f"{kind}_{index}"] = _BY_ROW_AND_ITEM if values.ndim == 2 else BY_ROW, values
    return described, arrays


def _unpack_covariates(kind: str, record: Record, node: Node) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for index, (name, levels) in enumerate(record[kind]):
        values = node[f"{kind}_{index}"]
        if levels is None:
            columns[name] = values
        else:
            columns[f"C({name})"] = Coded(values, tuple(levels))
    return columns


# The table that they came from


def pack_origin(origin: Origin | None) -> tuple[Record | None, Variables]:
    """Return an origin's record and arrays. The input's folder is never among them."""
    if origin is None:
        return None, {}
    record: Record = {
        "name": origin.name,
        "columns": origin.columns,
        "options": origin.options,
        "notes": origin.notes,
        "line_word": origin.line_word,
        "coding": asdict(origin.coding),
    }
    arrays: Variables = {"line": (BY_ROW, origin.lines)}
    cells = origin.cells
    if cells is not None:
        if not origin.options.get("keep_columns"):
            cells = cells.without_unused()
        record["header"] = cells.header
        record["part_ends"] = np.cumsum([len(part) for part in cells.parts])
        arrays["table"] = ("byte",), np.frombuffer(b"".join(cells.parts), dtype=np.uint8)
        arrays["used"] = ("table_row",), cells.used
    return record, arrays


def unpack_origin(record: Record, node: Node) -> Origin:
    """Return the origin that `pack_origin` took apart."""
    cells = None
    if "header" in record:
        parts = np.split(node["table"], record["part_ends"][:-1])
        cells = KeptTable(tuple(record["header"]), tuple(map(bytes, parts)), node["used"])
    return Origin(
        name=record["name"],
        columns=record["columns"],
        options=record["options"],
        notes=tuple(record["notes"]),
        line_word=record["line_word"],
        lines=node["line"],
        cells=cells,
        coding=_unpack_coding(record.get("coding")),
    )


def _unpack_coding(record: Record | None) -> Coding:
    if record is None:  # saved when an item was always called by what the star stood for
        return Coding(bare_numbers=True)
    return Coding(
        tick_boxes=tuple(record["tick_boxes"]),
        categories=tuple(record.get("categories", ())),
        only_tick_boxes=record["only_tick_boxes"],
        more_header=tuple(record["more_header"]),
        bare_numbers=record["bare_numbers"],
    )
