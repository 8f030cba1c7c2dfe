"""Older formats, rewritten step by step as the current one while they are read."""

import numpy as np

from bayes_coins.storage.layout import OURS
from bayes_coins.storage.nodes import Nodes, Record, stacked
from bayes_coins.storage.rounds import unpack_rounds
from em_baseline.model.coins import FLAT, name_mixture
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import scaled_prior

# What every fit of format 1 was made under, where the defaults now follow the data.
_THEN = {"spread": "none", "labelled": "random"}
_BLOCKS = ("theta", "weights")


def migrated(found: int, record: Record, nodes: Nodes) -> tuple[Record, Nodes]:
    if found <= 1:
        record, nodes = from_format_1(record, nodes)
    if found <= 2:
        record = from_format_2(record, nodes)
    return record, nodes


def from_format_2(record: Record, nodes: Nodes) -> Record:
    """A floor was then on the sum of the rounds that share a coin, and rates were rougher."""
    changed = record | {"refined_rates": False}
    for name in ("mixture", "asked", "settings"):
        settings = record.get(name) or {}
        if (settings.get("min_heads") or settings.get("min_share")) and _shares_coins(nodes):
            changed[name] = settings | {"floor_on": "sum"}
    if "best_mixture" in record:
        changed["best_mixture"] = from_format_2(record["best_mixture"], nodes)
    if "groups" in record:
        changed["groups"] = [from_format_2(member, nodes) for member in record["groups"]]
    return changed


def _shares_coins(nodes: Nodes) -> bool:
    return any("same_coin" in node.variables for node in nodes.values())


def from_format_1(record: Record, nodes: Nodes) -> tuple[Record, Nodes]:
    match record["kind"]:
        case "comparison":
            return _comparison(record, nodes), nodes
        case "choice":
            models = [_candidate(model) for model in record["models"]]
            return record | {
                "models": models,
                "best_mixture": _comparison(record["best_mixture"], nodes),
                "settings": record["settings"] | {"labelled": "random", "coins_prior": "uniform"},
            }, nodes
        case "groups":
            return _groups(record, nodes)
        case "study":
            return record | {
                "settings": record["settings"] | {"mixture": record["settings"]["mixture"] | _THEN}
            }, nodes
    return record, nodes


def _comparison(record: Record, nodes: Nodes) -> Record:
    mixture = record["mixture"] | _THEN
    record = record | {"item_names": [], "covariates": [], "weight_covariates": []}
    if (
        isinstance(mixture["prior"], dict)
        and scaled_prior(unpack_rounds(record, nodes[OURS]).patterns) != FLAT
    ):
        # A coin that it left out had a flat prior, whatever the data.
        names = name_mixture(Mixture(mixture["coins"]), record["label_names"]).names
        mixture["prior"] = {name: [1, 1] for name in names} | mixture["prior"]
    return record | {
        "origin": _origin(record["origin"]),
        "mixture": mixture,
        "asked": mixture,
        "defaults": {},
        "em": record["em"] and _em(record["em"]),
        "posterior": record["posterior"] and _posterior(record["posterior"], nodes),
    }


def _origin(origin: Record | None) -> Record | None:
    """Every column was saved, and must not be lost if the result is saved again."""
    return origin and origin | {"options": origin["options"] | {"keep_columns": True}}


def _in_blocks(record: Record) -> Record:
    rest = {name: value for name, value in record.items() if name not in _BLOCKS}
    return {"parameters": {name: record[name] for name in _BLOCKS}} | rest


def _em(record: Record) -> Record:
    path = record["path"]
    return record | {
        "path": _in_blocks(path) | {"log_prior": [0.0] * len(path["log_likelihood"])},
        "optima": [_in_blocks(optimum) for optimum in record["optima"]],
        "intervals": _in_blocks(record["intervals"]) | {"method": "profile", "all_units": None},
        "estimate": "ml",
    }


def _posterior(record: Record, nodes: Nodes) -> Record:
    def with_medians(marginals: list[Record], draws: np.ndarray) -> list[Record]:
        medians = np.median(draws, axis=(0, 1)).tolist()
        return [
            marginal | {"median": median}
            for marginal, median in zip(marginals, medians, strict=True)
        ]

    posterior = nodes["posterior"].dataset()
    draws = {name: posterior[name].transpose("chain", "draw", "coin").values for name in _BLOCKS}
    record = record | {name: with_medians(record[name], draws[name]) for name in _BLOCKS}
    if ranking := record["ranking"]:
        record["ranking"] = ranking | {
            "theta": with_medians(ranking["theta"], -np.sort(-draws["theta"]))
        }
    return _in_blocks(record)


def _candidate(model: Record) -> Record:
    plain = model["name"].isdecimal()
    coins, spread = (int(model["name"]), "none") if plain else (1, "shared")
    return model | {"coins": coins, "spread": spread, "sampled": True}


def _groups(record: Record, nodes: Nodes) -> tuple[Record, Nodes]:
    """Each group had netCDF groups of its own, under /groups/0, /groups/1 and so on."""
    own_nodes: list[Nodes] = [{} for _ in record["groups"]]
    for path, node in nodes.items():
        if path.count("/") > 1:
            _, index, name = path.split("/", 2)
            own_nodes[int(index)][name] = node
    shapes, together = stacked(own_nodes)
    members = [
        from_format_1(member, own)[0] | {"nodes": shape}
        for member, own, shape in zip(record["groups"], own_nodes, shapes, strict=True)
    ]
    then = {"labelled": "random"} if record["settings"]["method"] == "choose" else _THEN
    changed = {
        "groups": members,
        "settings": record["settings"] | then,
        "origin": _origin(record["origin"]),
    }
    return record | changed, {f"groups/{path}": node for path, node in together.items()} | {
        OURS: nodes[OURS]
    }
