#!/bin/bash
# Builds corescope, stages a 400 ms burst on one core, records it, prints its stack and opens the window.
set -euo pipefail
cd "$(dirname "$0")/.."
build=${CORESCOPE_BUILD:-build}
out=${CORESCOPE_DEMO_OUT:-$build/demo}
corescope=$build/corescope

step() { printf '\n== %s\n' "$*"; }
show() {
  echo "\$ $*"
  "$@"
}

if [[ -z ${CORESCOPE_BUILD:-} ]]; then
  step "Building"
  packaging/install-dependencies build viewer
  cmake -S . -B "$build" --log-level=WARNING
  # Every target, since `cmake --install` and the other examples use this build too.
  cmake --build "$build" --parallel "$(nproc)"
fi

mkdir -p "$out"
recording=$(mktemp -du "$out/recording-XXXX")
allowed=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
cpu=${allowed##*[,-]}
stage=(-o "$recording" -- "$build/examples/burst" "$cpu" user 400 2500)

step "Recording a 400 ms burst on CPU $cpu"
if times=$("$corescope" record -a "${stage[@]}"); then
  :
elif echo "Trying again with the staged program alone." && times=$("$corescope" record "${stage[@]}"); then
  :
else
  echo "This host refuses to sample, for the reason above. Showing a bundled recording of the same burst."
  recording=examples/recording
  read -r cpu times <"$recording/burst.txt"
fi
read -r from to <<<"$times"

step "Every CPU"
show "$corescope" heatmap "$recording"
step "The burst"
selection=(--cpu "$cpu" --from "@$from" --to "@$to")
show "$corescope" flame "$recording" "${selection[@]}"

step "The window"
if [[ -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]] && show "$corescope" view "$recording" "${selection[@]}"; then exit 0; fi
echo "There is no display, so here are pictures."
show "$corescope" heatmap "$recording" -o "$out/heatmap.png"
show "$corescope" flame "$recording" "${selection[@]}" -o "$out/flame.svg"
