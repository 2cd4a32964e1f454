"""Native programs whose stacks are hard to get: how to build each, and the names that a whole stack holds."""

import collections
import os
import pathlib
import re
import shutil
import subprocess

SOURCES = pathlib.Path(__file__).resolve().parents[1] / "programs/stacks"
CC = "gcc -O2 -fno-optimize-sibling-calls"
CHAIN = ("outer_step", "middle_step", "hot_leaf")
BARE = "-fno-asynchronous-unwind-tables"
MINI_DEBUG = ("objcopy --only-keep-debug prog mini && strip --strip-debug mini && xz mini && strip prog && "
              "objcopy --add-section .gnu_debugdata=mini.xz prog")
GO_C = ("runtime.main", "main.goCaller", "runtime.cgocall", *CHAIN)
GO_BACK = ("runtime.main", "main.goCaller", "runtime.cgocall", "through_c", "main.calledBack")
GO_SYSTEM = ("runtime.main", "main.main", "main.outerStep", "runtime.callers")

Case = collections.namedtuple("Case", "build chain needs_bpf", defaults=[False])

CASES = {
    "plain": Case(f"{CC} plain.c", ("_start", "main", *CHAIN)),
    "large-frame": Case(f"{CC} -DFRAME_BYTES=250000 plain.c", ("_start", "main", *CHAIN), True),
    "large-frame-with-frame-pointers": Case(f"{CC} -fno-omit-frame-pointer -DFRAME_BYTES=250000 plain.c",
                                            ("main", *CHAIN)),
    "recursion": Case(f"{CC} -pthread recursion.c", ("thread_entry", "descend", *CHAIN), True),
    "mini-debug-info": Case(f"{CC} plain.c -o prog && {MINI_DEBUG} && mv prog a.out", ("main", *CHAIN)),
    "debug-frame": Case(f"{CC} -m32 -g {BARE} plain.c", ("main", *CHAIN)),
    "compressed-debug-frame": Case(f"{CC} -m32 -g -gz {BARE} plain.c", ("main", *CHAIN)),
    "no-unwind-tables": Case(f"{CC} {BARE} plain.c", ("_start", "main", *CHAIN)),
    "remapped-text": Case(f"{CC} remapped_text.c", ("main", *CHAIN)),
    "32-bit": Case(f"{CC} -m32 plain.c", ("_start", "main", *CHAIN)),
    "32-bit-libc": Case(f"{CC} -m32 busy_libc.c", ("_start", "main", "serve")),
    "fiber": Case(f"{CC} fiber.c", ("fiber_entry", *CHAIN)),
    "boost-fiber": Case("g++ -O2 boost_fiber.cc -lboost_context", ("fiber_entry", *CHAIN)),
    "signal-stack": Case(f"{CC} signal_stack.c", ("main", "signalled", "handler", *CHAIN), True),
    "musl": Case(f"musl-{CC} through_libc.c", ("main", "qsort", "compare", *CHAIN)),
    "musl-libc": Case(f"musl-{CC} {BARE} busy_libc.c", ("_start", "main", "serve")),
    "musl-static": Case(f"musl-{CC} -static busy_libc.c", ("_start", "main", "serve")),
    "musl-static-stripped": Case(f"musl-{CC} -static -s {BARE} busy_libc.c", ()),
    "musl-thread": Case(f"musl-{CC} -static recursion.c", ("thread_entry", "descend", *CHAIN), True),
    "musl-signal-stack": Case(f"musl-{CC} signal_stack.c", ("main", "signalled", "handler", *CHAIN), True),
    "go-system-stack": Case("go build -o a.out system_stack.go", GO_SYSTEM),
    "go-calls-c": Case("go build -o a.out calls_c.go", GO_C, True),
    "go-static": Case("go build -o a.out -ldflags '-linkmode=external -extldflags=-static' calls_c.go", GO_C, True),
    "go-stripped-pie": Case("go build -o a.out -buildmode=pie -ldflags '-s -w -linkmode=external' system_stack.go",
                            GO_SYSTEM),
    "go-clock": Case("go build -o a.out clock.go", ("runtime.main", "main.descend", "main.watchClock"), True),
    "go-called-back": Case("go build -o a.out ./called_back", GO_BACK, True),
}


def build(command, folder, cache, programs=None):
    """Returns the program. `programs` is a folder to search first, and `cache` one that Go may keep things in."""
    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    settings = {"GO111MODULE": "off", "GOFLAGS": "-buildvcs=false", "GOCACHE": str(cache), "CC": "gcc",
                "CGO_ENABLED": "1", "CGO_CFLAGS": "-O2", "PATH": f"{programs or '/usr/bin'}:{os.environ['PATH']}"}
    subprocess.run(command, shell=True, check=True, cwd=folder, env=os.environ | settings, capture_output=True)
    return folder / "a.out"


def whole_share(stacks, chain):
    """The share of folded stacks that are not cut, and have these names in this order."""
    def is_whole(frames):
        rest = iter(frames)
        return "[truncated]" not in frames and all(any(re.search(name, frame) for frame in rest) for name in chain)

    return sum(samples for stack, samples in stacks.items() if is_whole(stack.split(";"))) / sum(stacks.values())
