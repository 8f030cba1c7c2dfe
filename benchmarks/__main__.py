"""Run the benchmarks and print their tables as Markdown."""

import argparse
from pathlib import Path

import bayes_coins as bc
from benchmarks import em_fits, features, samplers, whole_jobs, wider_jobs

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("parts", nargs="*", help="short, long, em, processes, many, features, wider")
parser.add_argument(
    "--data", type=Path, default=Path("../shared"), help="holds the folders data and wider"
)
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("--only", default="", help="time only the workloads with this in the name")
options = parser.parse_args()
parts = {
    "short": lambda: samplers.run_short(options.data, options.seeds, options.only),
    "long": lambda: samplers.run_long(options.data, options.seeds, options.only),
    "em": lambda: em_fits.run(options.data, options.only),
    "processes": whole_jobs.run_processes,
    "many": whole_jobs.run_many,
    "features": features.run,
    "wider": wider_jobs.run,
}
if unknown := set(options.parts) - set(parts):
    parser.error(f"no such part: {', '.join(unknown)}")
bc.choose(bc.read_rounds(bc.two_coins_path()))  # compiles the kernel, off the clock
for part in options.parts or parts:
    parts[part]()
