"""Each kind of result as a JSON record and a set of netCDF groups, and back.

What is written here is a promise: a change needs a new format number, and a way to read the old.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.results.base import Result
from bayes_coins.results.choice import Candidate, Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.findings import Finding
from bayes_coins.results.groups import Failure, GroupResult, Groups
from bayes_coins.results.study import COLUMNS, Study
from bayes_coins.tables.origin import Cells, Origin
from em_baseline.checks import InputError
from em_baseline.data.names import Coded
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit
from em_baseline.model.mixture import Mixture, Problem, prepare
from em_baseline.search.best_fit import Optimum, Path
from em_baseline.uncertainty.intervals import Intervals

type Saved = Comparison | Choice | Groups | Study
type Record = dict[str, Any]
type Nodes = dict[str, xr.Dataset]

_OURS = "bayes_coins"  # the group for all that is not ArviZ's


def packed(result: Result | Failure) -> tuple[Record, Nodes]:
    match result:
        case Comparison():
            return _pack_comparison(result)
        case Choice():
            record, nodes = _pack_comparison(result.best_mixture)
            models = [asdict(model) for model in result.models]
            about = {"seed": result.seed, "settings": result.settings, "best_mixture": record}
            return {"kind": "choice", "models": models, **about}, nodes
        case Groups():
            return _pack_groups(result)
        case Study():
            about = {"seed": result.seed, "settings": result.settings, "versions": result.versions}
            rows = result.replicates.to_numpy().tolist()
            return {"kind": "study", "columns": COLUMNS, "rows": rows, **about}, {}
        case Failure():
            return {"kind": "failure", "error": result.error}, {}
    raise InputError("Labels are not a whole result; write them as .csv or .json.")


def unpacked(record: Record, nodes: Nodes) -> Saved:
    if record["kind"] == "groups":
        return _unpack_groups(record, nodes)
    if record["kind"] == "study":
        return Study.of_rows(record["rows"], record["seed"], record["settings"], record["versions"])
    return _unpack_fit(record, nodes)


def _unpack_fit(record: Record, nodes: Nodes) -> Comparison | Choice:
    if record["kind"] == "comparison":
        return _unpack_comparison(record, nodes)
    return Choice(
        tuple(Candidate(**model) for model in record["models"]),
        _unpack_comparison(record["best_mixture"], nodes),
        record["seed"],
        record["settings"],
    )


def _pack_comparison(comparison: Comparison) -> tuple[Record, Nodes]:
    rounds = comparison.rounds
    origin, arrays = _pack_origin(comparison.origin)
    arrays |= {"heads": ("row", rounds.heads), "tosses": ("row", rounds.tosses)}
    if (rounds.counts != 1).any():
        arrays["counts"] = ("row", rounds.counts)
    for name, coded in (("label", rounds.labels), ("same_coin", rounds.same_coin)):
        if coded is not None:
            arrays[name] = ("row", coded.codes)
    record = {
        "kind": "comparison",
        "origin": origin,
        "label_names": rounds.label_names,
        "mixture": asdict(comparison.mixture),
        "em": comparison.em and _pack_em(comparison.em, comparison.level),
        "posterior": comparison.posterior and asdict(comparison.posterior),
        "findings": [asdict(finding) for finding in comparison.findings],
    } | {name: getattr(comparison, name) for name in ("level", "seed", "settings", "versions")}
    groups = {} if comparison.tree is None else comparison.tree.to_dict()
    nodes = {path.strip("/"): data for path, data in groups.items() if path != "/"}
    return record, nodes | {_OURS: xr.Dataset(arrays)}


def _unpack_comparison(record: Record, nodes: Nodes) -> Comparison:
    ours = nodes[_OURS]
    arrays = {name: ours[name].values for name in ours.data_vars}
    for array in arrays.values():
        array.flags.writeable = False
    rounds = Rounds(
        arrays["heads"],
        arrays["tosses"],
        counts=arrays.get("counts"),
        labels=Coded(arrays["label"], tuple(record["label_names"])) if "label" in arrays else None,
        same_coin=Coded(arrays["same_coin"]) if "same_coin" in arrays else None,
        source=record["origin"] and _unpack_origin(record["origin"], ours),
    )
    mixture = Mixture(**record["mixture"])
    problem = prepare(rounds, mixture)
    theirs = {path: data for path, data in nodes.items() if path != _OURS}
    return Comparison(
        rounds,
        mixture,
        problem,
        record["em"] and _unpack_em(record["em"], rounds, problem),
        record["posterior"] and xr.DataTree.from_dict(theirs),
        record["posterior"] and PosteriorSummary.from_dict(record["posterior"]),
        tuple(Finding(**finding) for finding in record["findings"]),
        *(record[name] for name in ("level", "seed", "settings", "versions")),
    )


def _pack_em(fit: Fit, level: float) -> Record:
    return {
        "path": asdict(fit.path),
        "optima": [asdict(optimum) for optimum in fit.optima],
        "intervals": asdict(fit.intervals(level)),
        "from_start": fit.from_start,
        "stopped_early": fit.stopped_early,
    }


def _unpack_em(record: Record, rounds: Rounds, problem: Problem) -> Fit:
    def with_arrays(fields: Record) -> Record:
        return {name: np.array(v) if isinstance(v, list) else v for name, v in fields.items()}

    path, intervals = (
        Path(**with_arrays(record["path"])),
        Intervals(**with_arrays(record["intervals"])),
    )
    return Fit(
        path.end.theta,
        path.end.weights,
        path.end.log_likelihood,
        rounds,
        problem,
        path,
        tuple(Optimum(**with_arrays(optimum)) for optimum in record["optima"]),
        record["from_start"],
        record["stopped_early"],
        {intervals.level: intervals},
    )


def _pack_origin(origin: Origin | None) -> tuple[Record | None, dict[str, Any]]:
    if origin is None:
        return None, {}
    record = {n: getattr(origin, n) for n in ("name", "columns", "options", "notes", "line_word")}
    arrays: dict[str, Any] = {"line": ("row", origin.lines)}
    if origin.cells:
        record["header"] = origin.cells.header
        record["part_ends"] = np.cumsum([len(part) for part in origin.cells.parts])
        arrays["table"] = ("byte", np.frombuffer(b"".join(origin.cells.parts), dtype=np.uint8))
        arrays["used"] = ("table_row", origin.cells.used)
    return record, arrays


def _unpack_origin(record: Record, arrays: xr.Dataset) -> Origin:
    cells = None
    if "header" in record:
        parts = np.split(arrays["table"].values, record["part_ends"][:-1])
        cells = Cells(tuple(record["header"]), tuple(map(bytes, parts)), arrays["used"].values)
    return Origin(
        record["name"],
        record["columns"],
        record["options"],
        tuple(record["notes"]),
        record["line_word"],
        arrays["line"].values,
        cells,
    )


def _pack_groups(groups: Groups) -> tuple[Record, Nodes]:
    origin, arrays = _pack_origin(groups.origin)
    nodes = {_OURS: xr.Dataset(arrays | {"group": ("row", groups.group_of_row.codes)})}
    members = []
    for index, (value, result) in enumerate(groups.items()):
        record, own_nodes = packed(result)
        members.append({"value": value} | record)
        nodes |= {f"groups/{index}/{path}": data for path, data in own_nodes.items()}
    about = {"seed": groups.seed, "settings": groups.settings, "names": groups.group_of_row.names}
    return {"kind": "groups", "origin": origin, "groups": members, **about}, nodes


def _unpack_groups(record: Record, nodes: Nodes) -> Groups:
    own_nodes: list[Nodes] = [{} for _ in record["groups"]]
    for path, data in nodes.items():
        if path.count("/") > 1:
            _, index, name = path.split("/", 2)
            own_nodes[int(index)][name] = data
    results: dict[str, GroupResult] = {
        member["value"]: Failure(member["error"]) if "error" in member else _unpack_fit(member, own)
        for member, own in zip(record["groups"], own_nodes, strict=True)
    }
    return Groups(
        results,
        Coded(nodes[_OURS]["group"].values, tuple(record["names"])),
        _unpack_origin(record["origin"], nodes[_OURS]),
        record["seed"],
        record["settings"],
    )
