"""The parts of the model, one to a file. `em_baseline.model.part` says what each supplies."""

from em_baseline.model.coins import Coins
from em_baseline.model.mixture import Mixture
from em_baseline.model.part import Columns, Part
from em_baseline.model.parts.answers import Answers
from em_baseline.model.parts.binomial import Binomial
from em_baseline.model.parts.floor import Floor
from em_baseline.model.parts.slopes import Slopes
from em_baseline.model.parts.spread import Spread
from em_baseline.model.parts.unit_effect import UnitEffect
from em_baseline.model.parts.weight_slopes import WeightSlopes
from em_baseline.model.parts.weights import Weights
from em_baseline.model.space import Space

# Results list their blocks in this order.
PARTS: tuple[type[Part], ...] = (
    Binomial,
    Answers,
    Weights,
    Spread,
    Slopes,
    WeightSlopes,
    UnitEffect,
    Floor,
)


def space_of(coins: Coins, mixture: Mixture, columns: Columns) -> Space:
    """Gather the parts that this mixture and data ask for."""
    parts = (kind.of(mixture, columns) for kind in PARTS)
    return Space(coins, columns, tuple(part for part in parts if part is not None))
