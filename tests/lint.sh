#!/bin/bash
# Checks the layout and the lint of all code, tests too. It needs no build.
set -euo pipefail
cd "$(dirname "$0")/.."
build=build/lint
packaging/install-dependencies build viewer test lint

sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

sources '*.cpp' '*.h' '*.bpf.c' | xargs -0 clang-format-19 --dry-run --Werror
sources | xargs -0 grep -lZE -d skip '^#!/bin/(ba)?sh|^# shellcheck shell' | xargs -0 shellcheck --external-sources
sources '*.py' | xargs -0 flake8 --max-line-length 120

# A whole layer is one translation unit, which reads each library's headers once. Unlike its earlier versions,
# clang-tidy 22 does not run its checks on those headers, and so takes less than half the time.
cmake -S . -B "$build" --log-level=WARNING -DCORESCOPE_TESTS=ON -DCORESCOPE_WERROR=ON \
  -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
jq --raw-output '.[].file' "$build/compile_commands.json" | sort -u |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-22 --quiet -p "$build" --config-file .clang-tidy 2>&1 |
  { grep -v ' warnings\? generated\.$' || true; }
