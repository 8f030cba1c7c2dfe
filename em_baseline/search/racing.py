"""Choosing among many starts by a few cheap steps (Biernacki, Celeux and Govaert, 2003)."""

import numpy as np

from em_baseline.arrays import Floats, Ints
from em_baseline.model.objective import Objective
from em_baseline.search.steps import em_step, squared_em_step

SAME_HEIGHT = 1e-3  # runners as level as this are taken to be on one path
_HEATS = (4, 4, 8, 16)  # steps of SQUAREM in each; where one theta names a coin, one is enough
_SHARE_KEPT = 0.45  # after each heat


def race(objective: Objective, starts: Floats, n_places: int) -> tuple[Floats, Ints]:
    """Return the finalists' points, and which starts they were."""
    runners = np.arange(len(starts))
    if len(starts) <= n_places:
        return em_step(objective, em_step(objective, starts)), runners
    points = starts
    for heat, n_steps in enumerate(_HEATS):
        # Early on, a theta that reached 0 or 1 would shut units out of its coin for good.
        course = objective.softened() if heat == 0 else objective
        for _ in range(1 if objective.space.sorted_by_theta else n_steps):
            points, value = squared_em_step(course, points)
        order = np.argsort(-value, kind="stable")
        distinct = np.append(True, np.diff(value[order]) < -SAME_HEIGHT)
        n_kept = max(n_places, int(_SHARE_KEPT * len(points)))
        kept = order[distinct][:n_kept]
        points, runners = points[kept], runners[kept]
        if heat > 0 and len(points) <= n_places:
            break
    return points[:n_places], runners[:n_places]
