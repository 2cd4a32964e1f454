#!/bin/bash
# Runs libFuzzer under ASan and UBSan: a short seeded run of each target, or SECONDS of each.
#   tests/fuzz/run.sh [SECONDS [TARGET]...]
set -euo pipefail
cd "$(dirname "$0")/../.."
build=build/fuzz
limit=(-seed=1 -runs=10000)
[[ $# -eq 0 ]] || { limit=(-max_total_time="$1") && shift; }

packaging/install-dependencies build fuzz
CXX=clang++-19 cmake -S . -B "$build" --log-level=WARNING -DCORESCOPE_TESTS=ON -DCORESCOPE_VIEWER=OFF \
  -DCORESCOPE_SANITIZE=fuzzer-no-link,address,undefined
cmake --build "$build" --parallel "$(nproc)" --target fuzzers stepped-pie-bfd

[[ $# -gt 0 ]] || mapfile -t targets < <(basename -s .cpp tests/fuzz/fuzz_*.cpp)
for target in "${targets[@]}" "$@"; do
  corpus=$build/corpus/$target
  mkdir -p "$corpus"
  case $target in
    fuzz_import) cp tests/fuzz/seeds/* "$corpus" ;;
    fuzz_segment) cp tests/recordings/*/*.cseg "$corpus" ;;
    fuzz_unwinder) cp "$build/tests/stepped-pie-bfd" "$corpus" ;;
  esac
  "$build/tests/$target" "${limit[@]}" -timeout=20 -artifact_prefix="$build/" "$corpus" >"$build/$target.log" 2>&1 ||
    { tail -n 60 "$build/$target.log" && exit 1; }
  echo "$target: $(tail -n 1 "$build/$target.log")"
done
