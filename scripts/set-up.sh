#!/bin/sh
# Makes .venv with the Python of .python-version, and bayes-coins in it. Run from the project's root.
set -eu

version=$(cat .python-version)

suitable() {
    "$1" -c 'import sys; sys.exit(sys.argv[1] != "%d.%d" % sys.version_info[:2])' "$version" 2>/dev/null
}

find_python() {
    pyenv_root=$(pyenv root 2>/dev/null || echo "$HOME/.pyenv")
    for python in "python$version" python3 "$pyenv_root/versions/$version"*/bin/python; do
        if suitable "$python"; then
            command -v "$python"
            return
        fi
    done
}

no_python() {
    echo "bayes-coins needs Python $version, and none could be found or downloaded; install one and try again." >&2
    exit 1
}

echo "Setting up .venv; this takes a minute the first time." >&2
python=$(find_python)
if [ ! -x .tools/bin/uv ]; then
    # Any Python can install uv, which can then download the right one.
    "${python:-python3}" -m venv .tools || no_python
    .tools/bin/python -m pip install --quiet --disable-pip-version-check uv
fi
if ! suitable .venv/bin/python; then
    .tools/bin/uv venv --quiet --clear --python "${python:-$version}" .venv 2>/dev/null || no_python
fi
# Without bytecode, every start takes several times as long.
.tools/bin/uv pip install --quiet --python .venv --compile-bytecode --editable .
.venv/bin/python -m compileall -q bayes_coins em_baseline
