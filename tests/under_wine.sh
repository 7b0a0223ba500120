#!/bin/sh
# Runs pytest on Windows' own Python and wheels under Wine. It needs the programs wine and micromamba.
# Arguments go to pytest. Without any, it runs all tests that need neither GRASS nor a browser.
set -eu
cd "$(dirname "$0")/.."
home=${WINE_HOME:-$PWD/.wine}
version=3.15
export WINEPREFIX="$home/prefix" WINEDEBUG=-all

if ! cmp -s pyproject.toml "$home/installed"; then
    rm -rf "$home/python"
    micromamba create --yes --quiet --prefix "$home/python" --platform win-64 --channel conda-forge python=$version
    # pip does not apply the markers of another platform, so it would leave out colorama and tzdata.
    "${PYTHON:-python3}" -m pip install --quiet --upgrade --platform win_amd64 --python-version $version \
        --only-binary :all: --target "$home/python/Lib/site-packages" '.[test]' colorama tzdata
    rm -r "$home/python/Lib/site-packages/geoboost"  # the tests run this folder's source
    # Dask waits for Windows' clock to stand still between two ticks, which Wine's never does.
    echo 'import time; time.time = lambda now=time.time_ns: now() // 10**6 / 1000' \
        >"$home/python/Lib/site-packages/sitecustomize.py"
    # These two call functions that Wine 8 lacks. Python does without them.
    echo 'import _winapi; del _winapi.CopyFile2' >>"$home/python/Lib/site-packages/sitecustomize.py"
    rm "$home/python/DLLs/_wmi.pyd"
    wine winecfg -v win10
    cp pyproject.toml "$home/installed"
fi

unset CI  # or the tests that need a browser would fail instead of being skipped
export WINEDLLOVERRIDES=ucrtbase=n  # NumPy needs a function that Wine's own C library lacks
export PYTHONPATH="Z:$PWD" NUMBA_CACHE_DIR="Z:$home/numba"
# Python under Wine needs pipes for its standard streams, and a pipe would lose pytest's exit status.
rm -f "$home/passed"
{ wine "$home/python/python.exe" -m pytest --ignore tests/grass "$@" </dev/null 2>&1 && touch "$home/passed"; } | cat
test -e "$home/passed"
