"""The model's constants that numba compiles in. They come through here so its cache sees them."""

from em_baseline.model.parts.spread import LOG_BASE_RANGE, LOG_SPREAD_RANGE
from em_baseline.model.transforms import LOG_ZERO

__all__ = ["LOG_BASE_RANGE", "LOG_SPREAD_RANGE", "LOG_ZERO"]
