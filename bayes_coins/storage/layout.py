"""Each kind of result as a JSON record and a set of netCDF groups, and back.

What is written here is a promise: a change needs a new format number, and a way to read the old.
"""

from dataclasses import asdict

from bayes_coins.findings.base import Finding
from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.results.base import Result
from bayes_coins.results.choice import Candidate, Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Failure, GroupResult, Groups
from bayes_coins.results.study import Study
from bayes_coins.storage.fits import pack_fit, unpack_fit
from bayes_coins.storage.nodes import Node, Nodes, Record, nodes_of, stacked, tree_of, unstacked
from bayes_coins.storage.rounds import (
    BY_ROW,
    pack_origin,
    pack_rounds,
    unpack_origin,
    unpack_rounds,
)
from em_baseline.checks import InputError
from em_baseline.data.names import Coded
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import prepare

type Saved = Comparison | Choice | Groups | Study

OURS = "bayes_coins"  # the netCDF group for all that is not ArviZ's
STACKED = "groups/"  # what the paths of many fits' stacked netCDF groups begin with

# The fields of a comparison that already have JSON's own types.
_AS_THEY_ARE = (
    "defaults",
    "level",
    "seed",
    "settings",
    "versions",
    "refined_rates",
    "rates_may_vary",
)


def packed(result: Result | Failure) -> tuple[Record, Nodes]:
    """Return a result's record, whose "kind" says what it is, and its netCDF groups by path."""
    match result:
        case Comparison():
            return _pack_comparison(result)
        case Choice():
            return _pack_choice(result)
        case Groups():
            return _pack_groups(result)
        case Study():
            return _pack_study(result), {}
        case Failure():
            return {"kind": "failure", "error": result.error}, {}
    raise InputError("Labels are not a whole result; write them as .csv or .json.")


def unpacked(record: Record, nodes: Nodes) -> Saved:
    """Return the result that `packed` took apart."""
    match record["kind"]:
        case "comparison":
            return _unpack_comparison(record, nodes)
        case "groups":
            return _unpack_groups(record, nodes)
        case "study":
            return _unpack_study(record)
        case _:
            return _unpack_choice(record, nodes)


# A comparison


def _pack_comparison(comparison: Comparison) -> tuple[Record, Nodes]:
    rounds_record, rounds_node = pack_rounds(comparison.rounds)
    record = {
        "kind": "comparison",
        **rounds_record,
        "mixture": asdict(comparison.mixture),
        "asked": asdict(comparison.asked),
        "em": None if comparison.em is None else pack_fit(comparison.em, comparison.level),
        "posterior": comparison.posterior,
        "findings": comparison.findings,
        **{name: getattr(comparison, name) for name in _AS_THEY_ARE},
    }
    nodes = {} if comparison.tree is None else nodes_of(comparison.tree)
    nodes[OURS] = rounds_node
    return record, nodes


def _unpack_comparison(record: Record, nodes: Nodes) -> Comparison:
    rounds = unpack_rounds(record, nodes[OURS])
    problem = prepare(rounds, Mixture(**record["mixture"]))
    if names := record["settings"].get("names"):
        problem = problem.renamed(names)
    tree = None
    posterior = None
    if record["posterior"] is not None:
        tree = tree_of(_without_ours(nodes))
        posterior = PosteriorSummary.from_dict(record["posterior"])
    return Comparison(
        problem=problem,
        asked=Mixture(**record["asked"]),
        em=None if record["em"] is None else unpack_fit(record["em"], problem),
        tree=tree,
        posterior=posterior,
        findings=tuple(Finding(**finding) for finding in record["findings"]),
        **{name: record[name] for name in _AS_THEY_ARE},
    )


def _without_ours(nodes: Nodes) -> Nodes:
    return {path: node for path, node in nodes.items() if path != OURS}


# A choice


def _pack_choice(choice: Choice) -> tuple[Record, Nodes]:
    best_mixture, nodes = _pack_comparison(choice.best_mixture)
    record = {
        "kind": "choice",
        "models": [asdict(model) for model in choice.models],
        "seed": choice.seed,
        "settings": choice.settings,
        "interrupted": choice.interrupted,
        "best_mixture": best_mixture,
    }
    return record, nodes


def _unpack_choice(record: Record, nodes: Nodes) -> Choice:
    return Choice(
        models=tuple(Candidate(**model) for model in record["models"]),
        best_mixture=_unpack_comparison(record["best_mixture"], nodes),
        interrupted=record.get("interrupted", False),
        seed=record["seed"],
        settings=record["settings"],
    )


# Groups. Each group's fit is a member, whose arrays are stacked with those of the others.


def _pack_groups(groups: Groups) -> tuple[Record, Nodes]:
    origin, arrays = pack_origin(groups.origin)
    arrays["group"] = BY_ROW, groups.group_of_row.codes
    member_records, member_nodes = zip(*map(packed, groups.values()), strict=True)
    shapes, together = stacked(member_nodes)
    members = [
        {"value": value, "nodes": shape} | member_record
        for value, shape, member_record in zip(groups, shapes, member_records, strict=True)
    ]
    record = {
        "kind": "groups",
        "origin": origin,
        "groups": members,
        "seed": groups.seed,
        "settings": groups.settings,
        "names": groups.group_of_row.names,
    }
    nodes = {STACKED + path: node for path, node in together.items()}
    nodes[OURS] = Node(arrays)
    return record, nodes


def _unpack_groups(record: Record, nodes: Nodes) -> Groups:
    members = record["groups"]
    together = {path.removeprefix(STACKED): node for path, node in _without_ours(nodes).items()}
    nodes_by_member = unstacked([member["nodes"] for member in members], together)
    results = {
        member["value"]: _unpack_member(member, member_nodes)
        for member, member_nodes in zip(members, nodes_by_member, strict=True)
    }
    return Groups(
        results=results,
        group_of_row=Coded(nodes[OURS]["group"], tuple(record["names"])),
        origin=unpack_origin(record["origin"], nodes[OURS]),
        seed=record["seed"],
        settings=record["settings"],
    )


def _unpack_member(record: Record, nodes: Nodes) -> GroupResult:
    if "error" in record:
        return Failure(record["error"])
    if record["kind"] == "comparison":
        return _unpack_comparison(record, nodes)
    return _unpack_choice(record, nodes)


# A study, which has no arrays


def _pack_study(study: Study) -> Record:
    return {
        "kind": "study",
        "columns": list(study.replicates.columns),
        "rows": study.replicates.to_numpy().tolist(),
        "seed": study.seed,
        "settings": study.settings,
        "versions": study.versions,
    }


def _unpack_study(record: Record) -> Study:
    return Study.of_rows(
        rows=record["rows"],
        columns=record["columns"],
        seed=record["seed"],
        settings=record["settings"],
        versions=record["versions"],
    )
