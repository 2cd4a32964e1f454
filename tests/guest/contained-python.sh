#!/bin/bash
# A Python in pid and mount namespaces of its own, under the BPF verifier of another kernel.
# shellcheck source=tests/guest/staging.sh
source staging.sh

start_recorder /out/rec
unshare --pid --fork --mount-proc /usr/bin/python3 chain.py
stop_recorder
