"""Each kind of result as a JSON record and a set of netCDF groups, and back.

What is written here is a promise: a change needs a new format number, and a way to read the old.
"""

from dataclasses import asdict

import numpy as np

from bayes_coins.findings.base import Finding
from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.results.base import Result
from bayes_coins.results.choice import Candidate, Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Failure, GroupResult, Groups
from bayes_coins.results.study import Study
from bayes_coins.storage.nodes import Node, Nodes, Record, nodes_of, stacked, tree_of, unstacked
from bayes_coins.storage.rounds import pack_origin, pack_rounds, unpack_origin, unpack_rounds
from em_baseline.checks import InputError
from em_baseline.data.names import Coded
from em_baseline.fitting import Fit
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import Problem, prepare
from em_baseline.search.best_fit import Optimum, Path
from em_baseline.uncertainty.intervals import Intervals

type Saved = Comparison | Choice | Groups | Study

OURS = "bayes_coins"  # the group for all that is not ArviZ's
_AS_THEY_ARE = ("defaults", "level", "seed", "settings", "versions", "refined_rates")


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
            return {
                "kind": "study",
                "columns": list(result.replicates.columns),
                "rows": rows,
                **about,
            }, {}
        case Failure():
            return {"kind": "failure", "error": result.error}, {}
    raise InputError("Labels are not a whole result; write them as .csv or .json.")


def unpacked(record: Record, nodes: Nodes) -> Saved:
    if record["kind"] == "groups":
        return _unpack_groups(record, nodes)
    if record["kind"] == "study":
        return Study.of_rows(
            *(record[name] for name in ("rows", "columns", "seed", "settings", "versions"))
        )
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
    about_rounds, ours = pack_rounds(comparison.rounds)
    record = {
        "kind": "comparison",
        **about_rounds,
        "mixture": asdict(comparison.mixture),
        "asked": asdict(comparison.asked),
        "em": comparison.em and _pack_em(comparison.em, comparison.level),
        "posterior": comparison.posterior,
        "findings": comparison.findings,
    } | {name: getattr(comparison, name) for name in _AS_THEY_ARE}
    return record, ({} if comparison.tree is None else nodes_of(comparison.tree)) | {OURS: ours}


def _unpack_comparison(record: Record, nodes: Nodes) -> Comparison:
    rounds = unpack_rounds(record, nodes[OURS])
    problem = prepare(rounds, Mixture(**record["mixture"]))
    theirs = {path: node for path, node in nodes.items() if path != OURS}
    return Comparison(
        problem=problem,
        asked=Mixture(**record["asked"]),
        em=record["em"] and _unpack_em(record["em"], problem),
        tree=record["posterior"] and tree_of(theirs),
        posterior=record["posterior"] and PosteriorSummary.from_dict(record["posterior"]),
        findings=tuple(Finding(**finding) for finding in record["findings"]),
        **{name: record[name] for name in _AS_THEY_ARE},
    )


def _pack_em(fit: Fit, level: float) -> Record:
    about = {
        name: getattr(fit, name)
        for name in ("path", "optima", "estimate", "from_start", "stopped_early")
    }
    return about | {"intervals": fit.intervals(level)}


def _unpack_em(record: Record, problem: Problem) -> Fit:
    def with_arrays(fields: Record) -> Record:
        return {
            name: with_arrays(v)
            if isinstance(v, dict)
            else np.array(v, float)
            if isinstance(v, list)
            else v
            for name, v in fields.items()
        }

    def ends(pairs: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(pairs), [-np.inf, np.inf], pairs)  # JSON has null for no end

    path, known = Path(**with_arrays(record["path"])), with_arrays(record["intervals"])
    intervals = Intervals(
        {name: ends(pairs) for name, pairs in known["parameters"].items()},
        known["level"],
        known["method"],
        None if known["all_units"] is None else tuple(ends(known["all_units"]).tolist()),
    )
    return Fit(
        path[-1].parameters,
        path[-1].log_likelihood,
        problem,
        path,
        tuple(Optimum(**with_arrays(optimum)) for optimum in record["optima"]),
        record["estimate"],
        record["from_start"],
        record["stopped_early"],
        {intervals.level: intervals},
    )


def _pack_groups(groups: Groups) -> tuple[Record, Nodes]:
    origin, arrays = pack_origin(groups.origin)
    records, own_nodes = zip(*map(packed, groups.values()), strict=True)
    shapes, nodes = stacked(own_nodes)
    nodes = {f"groups/{path}": node for path, node in nodes.items()}
    nodes[OURS] = Node(arrays | {"group": (("row",), groups.group_of_row.codes)})
    members = [
        {"value": value, "nodes": own} | record
        for value, own, record in zip(groups, shapes, records, strict=True)
    ]
    about = {"seed": groups.seed, "settings": groups.settings, "names": groups.group_of_row.names}
    return {"kind": "groups", "origin": origin, "groups": members, **about}, nodes


def _unpack_groups(record: Record, nodes: Nodes) -> Groups:
    members = record["groups"]
    together = {path.removeprefix("groups/"): node for path, node in nodes.items() if path != OURS}
    own_nodes = unstacked([member["nodes"] for member in members], together)
    results: dict[str, GroupResult] = {
        member["value"]: Failure(member["error"]) if "error" in member else _unpack_fit(member, own)
        for member, own in zip(members, own_nodes, strict=True)
    }
    return Groups(
        results,
        Coded(nodes[OURS]["group"], tuple(record["names"])),
        unpack_origin(record["origin"], nodes[OURS]),
        record["seed"],
        record["settings"],
    )
