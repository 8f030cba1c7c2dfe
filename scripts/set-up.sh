#!/bin/sh
# Makes .venv with Python 3.12 or later and bayes-coins in it. Run from the project's root.
set -eu

suitable() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; }

find_python() {
    pyenv_root=$(pyenv root 2>/dev/null || echo "$HOME/.pyenv")
    for python in python3.12 python3.13 python3 python3.14 "$pyenv_root"/versions/3.1[2-9]*/bin/python; do
        if suitable "$python"; then
            command -v "$python"
            return
        fi
    done
}

no_python() {
    echo "bayes-coins needs Python 3.12 or later, and none could be found or downloaded; install one and try again." >&2
    exit 1
}

echo "Setting up .venv; this takes a minute the first time." >&2
python=$(find_python)
if [ ! -x .tools/bin/uv ]; then
    # Any Python can install uv, which can then download a newer one.
    "${python:-python3}" -m venv .tools || no_python
    .tools/bin/python -m pip install --quiet --disable-pip-version-check uv
fi
if ! suitable .venv/bin/python; then
    .tools/bin/uv venv --quiet --clear --python "${python:-3.12}" .venv 2>/dev/null || no_python
fi
# Without bytecode, every start takes several times as long.
.tools/bin/uv pip install --quiet --python .venv --compile-bytecode --editable .
.venv/bin/python -m compileall -q bayes_coins em_baseline
