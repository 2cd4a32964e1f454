#!/bin/bash
# Checks the layout and the lint of all code, tests too. Run tests/run.sh first: clang-tidy follows its build.
set -euo pipefail
cd "$(dirname "$0")/.."
packaging/install-dependencies lint

sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

sources '*.cpp' '*.h' | xargs -0 clang-format-19 --dry-run --Werror
sources | xargs -0 grep -lZE -d skip '^#!/bin/(ba)?sh|^# shellcheck shell' | xargs -0 shellcheck --external-sources
sources '*.py' | xargs -0 flake8 --max-line-length 120
# On the unity build's files, which read each library's headers once for a dozen of ours.
jq --raw-output '.[].file' build/test/compile_commands.json | sort -u |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-19 --quiet -p build/test --config-file .clang-tidy 2>&1 |
  { grep -v ' warnings\? generated\.$' || true; }
