"""The two-coin example of Do and Batzoglou, Nature Biotechnology 26:897 (2008)."""

from pathlib import Path


def two_coins_path() -> Path:
    """Return the example's CSV. Its `true_coin` column is not read as labels unless asked."""
    return Path(__file__).parent / "data" / "two_coins.csv"
