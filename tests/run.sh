#!/bin/bash
# Installs what is missing, builds, and runs every test. Tests that sample the machine skip unless run as root.
#   tests/run.sh [--sanitize address,undefined | --sanitize thread] [CTEST-OPTION]...
set -euo pipefail
cd "$(dirname "$0")/.."

sanitize=''
if [[ ${1:-} == --sanitize ]]; then
  sanitize=${2:?give the sanitizers}
  shift 2
fi
build=build/test${sanitize:+-${sanitize//,/-}}

packaging/install-dependencies build viewer test
cmake -S . -B "$build" --log-level=WARNING -DCORESCOPE_TESTS=ON -DCORESCOPE_WERROR=ON -DCORESCOPE_SANITIZE="$sanitize"
cmake --build "$build" --parallel "$(nproc)"

export TSAN_OPTIONS="suppressions=$PWD/tests/support/thread_sanitizer.txt"
status=0
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@" || status=$?
grep -hE '^ *SKIPPED' "$build/Testing/Temporary/LastTest.log" | sort -u || true
exit "$status"
