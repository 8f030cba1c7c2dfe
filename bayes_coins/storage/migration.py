"""Older formats, rewritten step by step as the current one while they are read."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from bayes_coins.findings.base import Finding, in_report_order
from bayes_coins.storage.format_1 import from_format_1
from bayes_coins.storage.nodes import Nodes, Record


def migrated(file_format: int, record: Record, nodes: Nodes) -> tuple[Record, Nodes]:
    """Return a file's record and netCDF groups as they would be written now."""
    if file_format <= 1:
        record, nodes = from_format_1(record, nodes)
    if file_format <= 2:
        shares_coins = any("same_coin" in node.variables for node in nodes.values())
        record = _throughout(record, partial(_from_format_2, shares_coins=shares_coins))
        record = _throughout(record, _with_more_coins_as_a_finding)
    return record, nodes


def _throughout(record: Record, change: Callable[[Record], Record]) -> Record:
    """Change a result's record, and those of the results within it."""
    changed = dict(change(record))
    if "best_mixture" in record:
        changed["best_mixture"] = _throughout(record["best_mixture"], change)
    if "groups" in record:
        changed["groups"] = [_throughout(member, change) for member in record["groups"]]
    return changed


def _from_format_2(record: Record, *, shares_coins: bool) -> Record:
    """A floor was then on the sum of the rounds that share a coin, and rates were rougher."""
    changed = record | {"refined_rates": False, "rates_may_vary": False}
    for name in ("mixture", "asked", "settings"):
        settings = record.get(name) or {}
        has_floor = settings.get("min_heads") or settings.get("min_share")
        if has_floor and shares_coins:
            changed[name] = settings | {"floor_on": "sum"}
    return changed


def _with_more_coins_as_a_finding(record: Record) -> Record:
    """Files of format 2 hold this finding's message among the defaults."""
    if "more_coins" not in record.get("defaults", {}):
        return record
    defaults = dict(record["defaults"])
    findings = [Finding(**finding) for finding in record["findings"]]
    findings.append(Finding("more_coins", defaults.pop("more_coins")))
    return record | {
        "defaults": defaults,
        "findings": [asdict(finding) for finding in in_report_order(findings)],
    }
