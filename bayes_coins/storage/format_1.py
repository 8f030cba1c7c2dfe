"""Format 1, which had only plain coins, rewritten as format 2."""

import numpy as np

from bayes_coins.storage.layout import OURS, STACKED
from bayes_coins.storage.nodes import Nodes, Record, stacked
from bayes_coins.storage.rounds import unpack_rounds
from em_baseline.arrays import Floats
from em_baseline.model.coins import FLAT, name_mixture
from em_baseline.model.mixture import Mixture
from em_baseline.model.rare import scale_of

# What every fit of format 1 was made under, where the defaults now follow the data.
_LABELS_THEN = {"labelled": "random"}
_MIXTURE_THEN = {"spread": "none"} | _LABELS_THEN
_BLOCKS = ("theta", "weights")  # all that there were; they stood in a record with no "parameters"


def from_format_1(record: Record, nodes: Nodes) -> tuple[Record, Nodes]:
    """Return the record and the netCDF groups of any kind of result."""
    match record["kind"]:
        case "comparison":
            return _comparison(record, nodes), nodes
        case "choice":
            return _choice(record, nodes), nodes
        case "groups":
            return _groups(record, nodes)
        case "study":
            return _study(record), nodes
    return record, nodes


def _comparison(record: Record, nodes: Nodes) -> Record:
    record = record | {"item_names": [], "covariates": [], "weight_covariates": []}
    mixture = _mixture(record, nodes)
    em = record["em"]
    posterior = record["posterior"]
    return record | {
        "origin": _origin(record["origin"]),
        "mixture": mixture,
        "asked": mixture,
        "defaults": {},
        "em": None if em is None else _em(em),
        "posterior": None if posterior is None else _posterior(posterior, nodes),
    }


def _mixture(comparison: Record, nodes: Nodes) -> Record:
    """A coin that the priors by name left out had a flat one, whatever the data."""
    mixture: Record = comparison["mixture"] | _MIXTURE_THEN
    if isinstance(mixture["prior"], dict):
        rounds = unpack_rounds(comparison, nodes[OURS])
        if scale_of(rounds.patterns).prior != FLAT:
            names = name_mixture(Mixture(mixture["coins"]), comparison["label_names"]).names
            mixture["prior"] = {name: [1, 1] for name in names} | mixture["prior"]
    return mixture


def _origin(origin: Record | None) -> Record | None:
    """Every column was saved, and must not be lost if the result is saved again."""
    if origin is None:
        return None
    return origin | {"options": origin["options"] | {"keep_columns": True}}


def _in_blocks(record: Record) -> Record:
    """Move theta and the weights under "parameters"."""
    rest = {name: value for name, value in record.items() if name not in _BLOCKS}
    return {"parameters": {name: record[name] for name in _BLOCKS}} | rest


def _em(record: Record) -> Record:
    """EM always climbed the likelihood alone, and its intervals were all from the profile."""
    path = record["path"]
    return record | {
        "path": _in_blocks(path) | {"log_prior": [0.0 for _ in path["log_likelihood"]]},
        "optima": [_in_blocks(optimum) for optimum in record["optima"]],
        "intervals": _in_blocks(record["intervals"]) | {"method": "profile", "all_units": None},
        "estimate": "ml",
    }


def _posterior(record: Record, nodes: Nodes) -> Record:
    """The summary had no medians, so they are taken from the draws."""
    posterior = nodes["posterior"].dataset()
    draws = {name: posterior[name].transpose("chain", "draw", "coin").values for name in _BLOCKS}
    record = record | {name: _with_medians(record[name], draws[name]) for name in _BLOCKS}
    ranking = record["ranking"]
    if ranking:
        highest_first = -np.sort(-draws["theta"])
        record["ranking"] = ranking | {"theta": _with_medians(ranking["theta"], highest_first)}
    return _in_blocks(record)


def _with_medians(marginals: list[Record], draws: Floats) -> list[Record]:
    medians = np.median(draws, axis=(0, 1)).tolist()
    return [
        marginal | {"median": median} for marginal, median in zip(marginals, medians, strict=True)
    ]


def _choice(record: Record, nodes: Nodes) -> Record:
    """Every number of coins was as likely as any other beforehand."""
    return record | {
        "models": [_candidate(model) for model in record["models"]],
        "best_mixture": _comparison(record["best_mixture"], nodes),
        "settings": record["settings"] | _LABELS_THEN | {"coins_prior": "uniform"},
    }


def _candidate(model: Record) -> Record:
    """A model was so many plain coins, or else the beta-binomial; and all were sampled."""
    if model["name"].isdecimal():
        return model | {"coins": int(model["name"]), "spread": "none", "sampled": True}
    return model | {"coins": 1, "spread": "shared", "sampled": True}


def _groups(record: Record, nodes: Nodes) -> tuple[Record, Nodes]:
    """Each group had netCDF groups of its own, under /groups/0, /groups/1 and so on."""
    nodes_by_member: list[Nodes] = [{} for _ in record["groups"]]
    for path, node in nodes.items():
        if path.count("/") > 1:
            _, index, name = path.split("/", 2)
            nodes_by_member[int(index)][name] = node
    shapes, together = stacked(nodes_by_member)

    members = []
    for member, member_nodes, shape in zip(record["groups"], nodes_by_member, shapes, strict=True):
        rewritten, _ = from_format_1(member, member_nodes)
        members.append(rewritten | {"nodes": shape})
    settings_then = _LABELS_THEN if record["settings"]["method"] == "choose" else _MIXTURE_THEN
    new_record = record | {
        "groups": members,
        "settings": record["settings"] | settings_then,
        "origin": _origin(record["origin"]),
    }
    new_nodes = {STACKED + path: node for path, node in together.items()}
    new_nodes[OURS] = nodes[OURS]
    return new_record, new_nodes


def _study(record: Record) -> Record:
    settings = record["settings"]
    return record | {"settings": settings | {"mixture": settings["mixture"] | _MIXTURE_THEN}}
