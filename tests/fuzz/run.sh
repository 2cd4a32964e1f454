#!/bin/bash
# Runs libFuzzer under ASan and UBSan: a short seeded run of each target, or SECONDS of each.
#   tests/fuzz/run.sh [--build-only | SECONDS [TARGET]...]
set -euo pipefail
cd "$(dirname "$0")/../.."
build=build/fuzz

packaging/install-dependencies build fuzz
CXX=clang++-19 cmake -S . -B "$build" --log-level=WARNING -DCORESCOPE_TESTS=ON -DCORESCOPE_VIEWER=OFF \
  -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON -DCORESCOPE_SANITIZE=fuzzer-no-link,address,undefined
cmake --build "$build" --parallel "$(nproc)" --target fuzzers stepped-pie-bfd stepped-bare-bfd
[[ ${1:-} != --build-only ]] || exit 0

limit='-seed=1 -runs=10000'
[[ $# -eq 0 ]] || { limit=-max_total_time=$1 && shift; }

fuzz() {
  local target=$1 corpus=$build/corpus/$1 log=$build/$1.log options
  mkdir -p "$corpus"
  case $target in
    fuzz_records | fuzz_runtimes) ;;
    fuzz_segment) cp tests/recordings/*/*.cseg "$corpus" ;;
    fuzz_unwinder) cp "$build"/tests/stepped-{pie,bare}-bfd "$corpus" ;;
    *) cp "tests/fuzz/seeds/${target#fuzz_}"/* "$corpus" ;;
  esac
  read -ra options <<<"$limit"
  # Noting a deep stack at every allocation takes a tenth of the time. Run a failing input again to see whole ones.
  ASAN_OPTIONS=malloc_context_size=4:${ASAN_OPTIONS:-} \
    "$build/tests/$target" "${options[@]}" -timeout=20 -print_funcs=0 -artifact_prefix="$build/" "$corpus" \
    >"$log" 2>&1 ||
    { tail -n 60 "$log" && echo "$target failed; $log has the whole report" && return 1; }
  echo "$target: $(grep '^Done' "$log")"
}
export -f fuzz
export build limit

# fuzz_segment takes longest, so it starts first.
[[ $# -gt 0 ]] || mapfile -t targets < <(echo fuzz_segment && basename -s .cpp tests/fuzz/fuzz_*.cpp | grep -vx fuzz_segment)
# shellcheck disable=SC2016  # The inner shell expands it.
printf '%s\n' "${targets[@]}" "$@" | xargs -n 1 -P "$(nproc)" bash -ec 'fuzz "$1"' fuzz
