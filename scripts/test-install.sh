#!/bin/sh
# Installs from a wheel and from a git URL, each outside the checkout, and runs the demo.
set -eu
project=$(pwd)
uv=$project/.tools/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$uv" build --quiet --wheel --python .venv --out-dir "$scratch/dist"
cd "$scratch"
for source in "$(echo "$scratch"/dist/*.whl)" "bayes-coins @ git+file://$project"; do
    "$uv" venv --quiet --clear --python "$project/.venv/bin/python" env
    "$uv" pip install --quiet --python env --compile-bytecode "$source"
    env/bin/bayes-coins demo --out demo.html >demo.txt
    grep "EM converged at 0.80 and 0.52" demo.txt
    ls env/lib/*/site-packages/bayes_coins/py.typed env/lib/*/site-packages/em_baseline/py.typed
done
