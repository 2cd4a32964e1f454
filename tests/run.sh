#!/bin/bash
# Installs what is missing, builds, and runs every test. Tests that sample the machine skip unless run as root.
#   tests/run.sh [--sanitize address,undefined | --sanitize thread] [--quick | --build-only] [--whole-layers]
#                [CTEST-OPTION]...
# --quick runs only the tests that need neither root, a guest nor a quiet machine.
# --whole-layers compiles each layer at once. That is quicker from scratch, and slower after a small change.
set -euo pipefail
cd "$(dirname "$0")/.."

sanitize='' build_only=false batch=12 ctest_options=()
while [[ $# -gt 0 ]]; do
  case $1 in
    --sanitize) sanitize=${2:?give the sanitizers} && shift ;;
    --quick) ctest_options+=(--label-regex quick) ;;
    --build-only) build_only=true ;;
    --whole-layers) batch=0 ;;
    *) ctest_options+=("$1") ;;
  esac
  shift
done
build=build/test${sanitize:+-${sanitize//,/-}}

packaging/install-dependencies build viewer test
cmake -S . -B "$build" --log-level=WARNING -DCORESCOPE_TESTS=ON -DCORESCOPE_WERROR=ON \
  -DCORESCOPE_SANITIZE="$sanitize" -DCMAKE_UNITY_BUILD_BATCH_SIZE="$batch"
cmake --build "$build" --parallel "$(nproc)"
! $build_only || exit 0

export TSAN_OPTIONS="suppressions=$PWD/tests/support/thread_sanitizer.txt"
status=0
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "${ctest_options[@]}" || status=$?
grep -hE '^ *SKIPPED' "$build/Testing/Temporary/LastTest.log" | sort -u || true
exit "$status"
