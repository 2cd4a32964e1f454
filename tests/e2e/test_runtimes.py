"""Real Node, JVM, Go and Rust programs."""

import os
import pathlib
import subprocess

from driving import FAST, ROOT, corescope, count, folded, need, run, share

SOURCES = ROOT / "tests/programs/runtimes"


def whole(stacks):
    return 1 - share(stacks, r"\[truncated\]")


def test_node(rec, start, tmp_path):
    need("node")
    node = start("node", "--perf-basic-prof", SOURCES / "hot.js", 60, cwd=tmp_path)
    try:
        corescope("record", "-o", rec, *FAST, "-p", node.pid, "-d", "4s")
    finally:
        pathlib.Path(f"/tmp/perf-{node.pid}.map").unlink(missing_ok=True)
    stacks = folded(rec, "--tid", node.pid, "--from", "+1s")
    assert whole(stacks) >= 0.95
    assert share(stacks, r";node::Start;.*hotCaller [^;]*hot\.js") >= 0.9
    assert share(stacks, r"\[jit\]") < 0.05


def test_jvm(rec, start, tmp_path):
    need("java", "javac", "jcmd")
    run("javac", "-d", tmp_path, SOURCES / "Hot.java")
    java = start("java", "-XX:+PreserveFramePointer", "-cp", tmp_path, "Hot", stdout=subprocess.PIPE)
    assert java.stdout.readline() == b"warm\n"
    try:
        run("jcmd", java.pid, "Compiler.perfmap")
        corescope("record", "-o", rec, *FAST, "-p", java.pid, "-d", "3s")
    finally:
        pathlib.Path(f"/tmp/perf-{java.pid}.map").unlink(missing_ok=True)
        java.terminate()
        java.wait()
    assert whole(folded(rec)) >= 0.95
    stacks = folded(rec, "--match", "JavaMain")
    assert share(stacks, r"JavaMain;.*Hot\.hot") >= 0.9


def test_go(rec, tmp_path):
    need("go")
    for name, flags in ("hot", ""), ("stripped", "-s -w"):
        run("go", "build", "-o", tmp_path / name, f"-ldflags={flags}", SOURCES / "hot.go",
            env={**os.environ, "GOCACHE": str(tmp_path / "cache"), "GOPATH": str(tmp_path / "path")})
        corescope("record", "-o", rec, *FAST, "--", tmp_path / name)
        stacks = folded(rec, "--comm", name)
        assert whole(stacks) >= 0.95
        assert share(stacks, r"runtime\.main;main\.main;main\.hotCaller;main\.hotLeaf") > 0.9
        assert not count(stacks, r"main\.main;main\.hotLeaf")


def test_rust(rec, tmp_path):
    need("rustc")
    run("rustc", "-O", "-o", tmp_path / "hot", SOURCES / "hot.rs")
    corescope("record", "-o", rec, *FAST, "--", tmp_path / "hot")
    assert share(folded(rec), r"^hot;_start;.*;hot::main;hot::hot_caller;hot::hot_leaf") > 0.9
