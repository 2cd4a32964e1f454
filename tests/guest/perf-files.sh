#!/bin/bash
# Has perf record each program in cases/, with stack copies and with frame pointers.
# shellcheck source=tests/guest/staging.sh
source staging.sh

export HOME=/tmp
# Without --buildid-all, perf leaves out the build id of a library that was only ever a caller.
# shellcheck disable=SC2016  # The inner shell expands it.
all=(-q --buildid-all -e cycles:u -F 199 -- bash -c 'for program in cases/*; do $program; done')
perf record -o /tmp/copies.data --call-graph dwarf "${all[@]}"
perf record -o /tmp/chains.data -g "${all[@]}"
cp /tmp/*.data /out
# What `perf archive` would pack.
cp -rL /tmp/.debug /out
