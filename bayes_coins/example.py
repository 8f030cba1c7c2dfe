"""The two-coin example of Do and Batzoglou, Nature Biotechnology 26:897 (2008)."""

from pathlib import Path


def two_coins_path() -> Path:
    """Return the path of the two-coin example's CSV: five rounds of ten tosses.

    Returns
    -------
    Path
        The file has a `true_coin` column, which is not read as labels unless that is asked for.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> bc.read_rounds(bc.two_coins_path()).heads.tolist()
    [5, 9, 8, 4, 7]
    >>> bc.read_rounds(bc.two_coins_path(), label="true_coin").label_names
    ('A', 'B')
    """
    return Path(__file__).parent / "data" / "two_coins.csv"
