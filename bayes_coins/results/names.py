"""A comparison under the names that its coins' meanings suggest."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from bayes_coins.findings.base import Finding
from em_baseline.checks import InputError

if TYPE_CHECKING:
    import xarray as xr

    from bayes_coins.results.comparison import Comparison


def checked_names(names: object) -> dict[str, str]:
    if not isinstance(names, Mapping) or not all(str(new).strip() for new in names.values()):
        raise InputError(
            f'names is {names!r}; expected a name for some coins, as in {{"A": "ill"}}.'
        )
    return {str(old): str(new) for old, new in names.items()}


def renamed(comparison: Comparison, names: Mapping[str, str]) -> Comparison:
    problem = comparison.problem.renamed(checked_names(names))
    coins = problem.coins
    changes = dict(zip(comparison.coins, coins.names, strict=True))
    settings = dict(comparison.settings)
    settings["names"] = {
        old: new for old, new in zip(coins.fitted_names, coins.names, strict=True) if old != new
    }
    for setting in settings.keys() & {"flag", "condition"}:
        settings[setting] = coins.names[comparison.problem.coins.index(settings[setting], setting)]
    return replace(
        comparison,
        problem=problem,
        em=comparison.em and replace(comparison.em, problem=problem),
        tree=None if comparison.tree is None else _renamed_tree(comparison.tree, coins.names),
        findings=tuple(
            Finding(finding.kind, _reworded(finding.message, changes))
            for finding in comparison.findings
        ),
        defaults={name: _reworded(text, changes) for name, text in comparison.defaults.items()},
        settings=settings,
    )


def _renamed_tree(tree: xr.DataTree, names: tuple[str, ...]) -> xr.DataTree:
    def relabelled(group: xr.Dataset) -> xr.Dataset:
        return group.assign_coords(coin=list(names)) if "coin" in group.coords else group

    return tree.map_over_datasets(relabelled)


def _reworded(text: str, changes: Mapping[str, str]) -> str:
    """Change the names that stand as words. A number, an option or an opening "A" is no name."""
    old = "|".join(re.escape(name) for name in changes if not name[:1].isdigit())
    if not old:
        return text
    as_a_word = rf"(?<=[^.] )(?:{old})(?![\w=-])"
    return re.sub(as_a_word, lambda name: changes[name[0]], text)
