#!/usr/bin/env bash
# Installs what is missing, builds profmill, converts a stored recording and shows the profile.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/install-packages build
tools/build build

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

example=bench/example
show build/profmill inspect $example/perf.data.zst
show build/profmill generate --binary $example/calls -o build/calls.prof $example/perf.data.zst
show build/profmill show --function=fibonacci --hot-func-list build/calls.prof
show build/profmill report build/calls.prof -o build/calls.html
printf '\nOpen build/calls.html in a browser for a flame graph.\n'
