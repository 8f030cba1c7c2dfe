"""Each wider job under default settings, from the command line, small and ten times larger."""

import shlex
import tempfile
from pathlib import Path

from benchmarks.timing import COMMAND, print_table, process, timed

_SIZES = (500, 5000)
_COINS = "--theta 0.45,0.1 --tosses 20-200"
# For each job: how its data is simulated, and the options that fit it.
_JOBS = {
    "spread": (f"{_COINS} --spread 0.03", ""),
    "flags": (f"{_COINS} --spread 0.003", "--flag A"),
    "three items": (
        "--theta 0.5/0.1/0.4,0.1/0.3/0.4 --tosses 20-200",
        "--heads heads_* --tosses tosses_*",
    ),
    "covariates": (f"{_COINS} --slope dose=0.5", "--covariates dose"),
    "weight covariates": (f"{_COINS} --weight-slope age=1", "--weight-covariates age"),
    "a floor": (f"{_COINS} --min-heads 5", "--min-heads 5"),
}
_COMMANDS = ("em", "compare", "choose")


def _row(job: str, folder: Path) -> list[str]:
    truth, options = map(shlex.split, _JOBS[job])
    tables = [folder / f"{size}.csv" for size in _SIZES]
    for size, table in zip(_SIZES, tables, strict=True):
        process(COMMAND, "simulate", *truth, "--rounds", size, "--seed", 1, "--out", table)()
    cells = [job]
    for command in _COMMANDS:
        runs = (process(COMMAND, command, table, *options, "--seed", 1) for table in tables)
        cells.append(" / ".join(f"{timed(run)[0]:.1f}" for run in runs))
    return cells


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        title = f"Seconds for the whole command, on {_SIZES[0]:,} / {_SIZES[1]:,} units"
        header = ["", *(f"`{command}`" for command in _COMMANDS)]
        print_table(title, header, (_row(job, Path(folder)) for job in _JOBS))
