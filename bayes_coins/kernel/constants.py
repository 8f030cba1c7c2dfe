"""The model's constants that numba compiles in. They come through here so its cache sees them."""

from em_baseline.model.deviation import (
    FURTHEST_LOG_ODDS,
    GRID_REACH,
    LOG_SD_RANGE,
    LONGEST_NEWTON_STEP,
    MOST_NEWTON_STEPS,
    NEGLIGIBLE_DROP,
    STEP_IN_LOG_ODDS,
)
from em_baseline.model.parts.spread import LOG_BASE_RANGE, LOG_SPREAD_RANGE
from em_baseline.model.transforms import LOG_ZERO

__all__ = [
    "FURTHEST_LOG_ODDS",
    "GRID_REACH",
    "LOG_BASE_RANGE",
    "LOG_SD_RANGE",
    "LOG_SPREAD_RANGE",
    "LOG_ZERO",
    "LONGEST_NEWTON_STEP",
    "MOST_NEWTON_STEPS",
    "NEGLIGIBLE_DROP",
    "STEP_IN_LOG_ODDS",
]
