#!/usr/bin/env bash
# Installs what is missing, builds profmill, and runs the unit and end-to-end tests.
# usage: tests/run.sh [--sanitize] [PYTEST_ARGUMENT...]
#   --sanitize  test a Clang build with ASan and UBSan, and replay the fuzz targets' corpus
set -euo pipefail
cd "$(dirname "$0")/.."
tools/install-packages build deb tests

folder=build
options=(-DPROFMILL_TESTS=ON)
selection=()
if [[ ${1:-} == --sanitize ]]; then
    shift
    folder=build/sanitize
    options+=(-DCMAKE_C_COMPILER=clang-22 -DPROFMILL_SANITIZE=ON)
    selection=(-m "not release_only")
fi
[[ -z ${CI:-} ]] || options+=(-DPROFMILL_WERROR=ON)

TARGET=all tools/build "$folder" "${options[@]}"
ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure --no-tests=error
PROFMILL=$folder/profmill /usr/bin/python3 -B -m pytest -q -n "$(nproc)" "${selection[@]}" "$@"
