"""Real Python, JVM, Node, Go and Rust programs, started with no flag."""

import gzip
import os
import pathlib
import re
import shutil
import subprocess
import textwrap
import time

import pytest

import known_stacks
import runtimes
from driving import FAST, ROOT, answer, corescope, count, folded, need, need_bpf, run, share
from runtimes import DEBIAN, program

SOURCES = ROOT / "tests/programs/runtimes"
STACKS = ROOT / "tests/programs/stacks"


def whole(stacks):
    return 1 - share(stacks, r"\[truncated\]")


def assert_known(stacks):
    verdict = known_stacks.judge(stacks)
    assert verdict.whole >= 0.97 and verdict.right >= 0.995, (verdict[:4], verdict.wrong_stacks.most_common(1))


def assert_mixed_python(rec):
    stacks = folded(rec)
    assert whole(stacks) >= 0.99
    assert not count(folded(rec, "--match", r"mixed\.py"), "_PyEval_EvalFrameDefault")
    own = r" \(mixed\.py\);"
    for pattern in (rf"start_thread;.*run \(threading\.py\);in_thread{own}burn",
                    rf"<module>{own}main{own}in_fork{own}burn",
                    rf"main{own}consume{own}produce{own}burn",
                    rf"run_forever.*;in_task{own}awaited{own}burn",
                    rf"through_libc{own}.*ffi_call.*;_*qsort.*;compare{own}burn",
                    rf"main{own}without_gil{own}.*deflate",
                    rf"main{own}(Größe\.)?__init__{own}burn"):
        assert count(stacks, pattern) >= 30, pattern
    made = [count(stacks, rf"calls_{n}{own}made_{n} \(<made>\)") for n in range(3)]
    assert min(made) >= 10 and sum(made) == count(stacks, rf"calls_\d{own}(made_|\[Python)")


@pytest.mark.parametrize("package", [DEBIAN, *runtimes.PYTHONS])
def test_python(rec, package):
    need_bpf()
    corescope("record", "-o", rec, *FAST, "--", program(package, "python3"), STACKS / "mixed.py")
    assert_mixed_python(rec)
    source = (STACKS / "mixed.py").read_text().splitlines()
    hottest = next(line for line in answer("flame", rec, "--interpreter", "folded")["lines"]
                   if line["function"] == "burn (mixed.py)")
    assert hottest["file"] == str(STACKS / "mixed.py") and "sum(range" in source[hottest["line"] - 1]


@pytest.mark.parametrize("package", [DEBIAN, *runtimes.PYTHONS])
def test_python_that_is_called_from_c_all_the_time(rec, tmp_path, package):
    need_bpf()
    (tmp_path / "main.py").write_text(textwrap.dedent("""
        import time
        def key(value):
            return value
        def caller(values, end):
            while time.monotonic() < end:
                sorted(values, key=key)
        caller(list(range(1000)), time.monotonic() + 0.7)"""))
    corescope("record", "-o", rec, *FAST, "--", program(package, "python3"), tmp_path / "main.py")
    stacks = folded(rec)
    assert whole(stacks) >= 0.99 and count(stacks, "key ") >= 5
    callers = r"^python3;_start;.*<module> \(main\.py\);caller \(main\.py\)"
    assert count(stacks, "caller ") == count(stacks, callers) and not count(stacks, "key .*(key |sort)")


def test_python_in_a_library_that_is_loaded_late(rec, tmp_path):
    need_bpf()
    library = program("python=3.12", "python3").parents[1] / "lib/libpython3.12.so.1.0"
    (tmp_path / "host.c").write_text("""
        #include <dlfcn.h>
        int main(int argc, char** argv) {
          return ((int (*)(int, char**))dlsym(dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL), "Py_BytesMain"))(2, argv + 1);
        }""")
    run("gcc", "-o", tmp_path / "host", tmp_path / "host.c")
    (tmp_path / "known.py").write_text(known_stacks.python_source(1.5))
    corescope("record", "-o", rec, *FAST, "--", tmp_path / "host", library, tmp_path / "known.py",
              env=os.environ | {"PYTHONHOME": str(library.parents[1])})
    assert_known(folded(rec))


@pytest.mark.parametrize("package", ["python=3.12", "python=3.14"])
def test_python_with_trampolines_for_perf(rec, package):
    need_bpf()
    corescope("record", "-o", rec, *FAST, "--", program(package, "python3"), "-X", "perf", STACKS / "mixed.py")
    assert_mixed_python(rec)


def test_python_in_another_interpreter(rec, tmp_path):
    need_bpf()
    (tmp_path / "main.py").write_text(textwrap.dedent("""
        from concurrent import interpreters
        def outer(code):
            sum(range(10_000_000))
            interpreters.create().exec(code)
        outer("def inner(): sum(range(40_000_000))\\ninner()")"""))
    corescope("record", "-o", rec, *FAST, "--", program("python=3.14", "python3"), tmp_path / "main.py")
    assert share(folded(rec), r"^python3;_start;.*;outer \(main\.py\);.*;inner \(<script>\)") > 0.4


def test_greenlets_begin_at_their_entry(rec, tmp_path):
    need_bpf()
    pytest.importorskip("greenlet")
    (tmp_path / "main.py").write_text(textwrap.dedent("""
        import greenlet
        def task():
            while True:
                sum(range(1_000_000))
                greenlet.getcurrent().parent.switch()
        tasks = [greenlet.greenlet(task) for _ in range(2)]
        sorted(tasks, key=lambda one: one.switch() or 0)
        for one in tasks * 20:
            one.switch()"""))
    corescope("record", "-o", rec, *FAST, "--", program(DEBIAN, "python3"), tmp_path / "main.py")
    assert share(folded(rec, "--match", "^task "), r"^python3;[^;]*inner_bootstrap;task ") > 0.95


def test_python_processes_that_are_gone_at_once(rec, tmp_path):
    need_bpf()
    (tmp_path / "brief.py").write_text("def brief():\n    sum(range(2_000_000))\nbrief()\n")
    corescope("record", "-o", rec, *FAST, "--", "sh", "-c",
              f"for n in $(seq 25); do {program(DEBIAN, 'python3')} -S {tmp_path}/brief.py; done")
    stacks = folded(rec, "--comm", "python3")
    assert share(stacks, r"<module> \(brief\.py\);brief \(brief\.py\)") > 0.4
    assert share(stacks, "_PyEval_EvalFrameDefault") < 0.1


def test_python_that_ran_before_survives_export_and_extract(rec, start, tmp_path):
    need_bpf()
    (tmp_path / "known.py").write_text(known_stacks.python_source(60))
    python = start(program(DEBIAN, "python3"), tmp_path / "known.py")
    time.sleep(0.5)
    corescope("record", "-o", rec, *FAST, "-p", python.pid, "-d", "700ms")
    stacks = folded(rec)
    assert_known(stacks)
    assert share(stacks, r"drive \(known\.py\)") > 0.99
    functions = {function["name"]: function for function in answer("flame", rec)["functions"]}
    assert (functions["drive (known.py)"]["language"], functions["_start"]["language"]) == ("python", None)

    shown = folded(rec, "--interpreter", "shown")
    assert share(shown, r"_PyEval_EvalFrameDefault;<module> \(known\.py\)") > 0.99
    corescope("extract", rec, "-o", tmp_path / "part.cseg")
    assert folded(tmp_path / "part.cseg") == stacks
    assert folded(tmp_path / "part.cseg", "--interpreter", "shown") == shown
    corescope("export", rec, "--format", "pprof", "-o", tmp_path / "out.pprof")
    assert folded(tmp_path / "out.pprof") == stacks
    assert str(tmp_path / "known.py").encode() in gzip.decompress((tmp_path / "out.pprof").read_bytes())


def test_python_without_bpf_or_of_an_unknown_version(rec, start, tmp_path):
    corescope("record", "-o", rec, *FAST, "--bpf", "off", "--", program(DEBIAN, "python3"), STACKS / "chain.py")
    assert share(folded(rec), "^python3;_start;.*_PyEval_EvalFrameDefault") > 0.9
    assert "python3: only native frames, since the frames of CPython 3.11 need BPF" in corescope("info", rec).stdout

    corescope("record", "-o", tmp_path / "fp", *FAST, "--unwind", "fp", "--", "/usr/bin/python3", STACKS / "chain.py")
    assert "frame pointers do not give the frames of CPython 3.11" in corescope("info", tmp_path / "fp").stdout

    old = start(program(runtimes.OLD_PYTHON, "python3.8"), "-c", "while True: pass")
    corescope("record", "-o", tmp_path / "old", *FAST, "-p", old.pid, "-d", "500ms")
    assert share(folded(tmp_path / "old"), "_start;.*_PyEval_EvalFrameDefault") > 0.8
    assert len([line for line in corescope("doctor").stdout.splitlines() if "CPython 3.8" in line]) == 1


@pytest.mark.parametrize("package", runtimes.NODES)
def test_node(rec, tmp_path, package):
    (tmp_path / "known.js").write_text(known_stacks.javascript_source(2))
    corescope("record", "-o", rec, *FAST, "--", program(package, "node"), tmp_path / "known.js")
    stacks = folded(rec)
    assert_known(stacks)
    driven = next(stack for stack in stacks if "drive" in stack)
    assert count(stacks, r";node::Start;.*drive \(known\.js\);step_0 \(known\.js\)") > 0, driven
    assert count(stacks, r"\(known\.js\);Builtins_") > 0
    assert not count(folded(rec, "--match", r"known\.js"), "InterpreterEntryTrampoline")
    assert count(folded(rec, "--interpreter", "shown"), r"InterpreterEntryTrampoline;\(anonymous\) \(known\.js\)") > 0


@pytest.mark.parametrize("package", runtimes.NODES[1:3])
def test_builtins_that_node_has_copied_keep_their_names(rec, start, tmp_path, package):
    node = program(package, "node")
    library = pathlib.Path(shutil.copy(next(node.parents[1].glob("lib/libnode.so.*")), tmp_path))
    (tmp_path / "main.js").write_text("""console.log("ready"); for (;;) "d,c,b,a".split(",").sort().join();""")
    # V8 cannot map a deleted file again, just as it cannot one on overlayfs.
    process = start("sh", "-c", 'exec 3<"$1"; rm "$1"; LD_PRELOAD=/dev/fd/3 exec "$2" "$3"', "sh", library, node,
                    tmp_path / "main.js", stdout=subprocess.PIPE)
    process.stdout.readline()
    if not re.search(r"r-xp 00000000 00:00 0 *$", pathlib.Path(f"/proc/{process.pid}/maps").read_text(), re.MULTILINE):
        pytest.skip("V8 has not copied its builtins: they are near its code, or the machine has little memory")
    corescope("record", "-o", rec, *FAST, "-p", process.pid, "-d", "700ms")
    stacks = folded(rec)
    assert share(stacks, r"\(main\.js\);Builtins_ArrayPrototypeSort;Builtins_ArrayTimSort") > 0.05
    assert share(stacks, r"\[jit\]|\[truncated\]") < 0.02


@pytest.mark.parametrize("package", runtimes.NODES)
def test_a_worker_of_node_has_the_names_of_builtins(rec, tmp_path, package):
    (tmp_path / "main.js").write_text("""
        const {Worker, isMainThread} = require("worker_threads");
        if (isMainThread) new Worker(__filename);
        else for (const end = Date.now() + 1500; Date.now() < end;) "d,c,b,a".split(",").sort().join();""")
    corescope("record", "-o", rec, *FAST, "--", program(package, "node"), tmp_path / "main.js")
    stacks = folded(rec)
    assert count(stacks, r"Worker::Run;.*\(main\.js\);Builtins_ArrayPrototypeSort") >= 20, max(stacks, key=stacks.get)
    assert share(stacks, r"\[jit\]") < 0.02


@pytest.mark.parametrize("package", runtimes.NODES[:3])
def test_stripped_node_has_the_builtins_of_its_symbols(rec, start, tmp_path, package):
    node = program(package, "node")
    library = next(node.parents[1].glob("lib/libnode.so.*"))
    run("strip", "-o", tmp_path / library.name, library)
    (tmp_path / "main.js").write_text("""
        console.log("ready");
        for (;;) "d,c,b,a".split(",").sort().map(String).join();""")
    process = start("env", f"LD_PRELOAD={tmp_path / library.name}", node, tmp_path / "main.js", stdout=subprocess.PIPE)
    process.stdout.readline()
    corescope("record", "-o", rec, *FAST, "-p", process.pid, "-d", "700ms")
    builtins = [one for one in answer("flame", rec)["functions"] if one["name"].startswith("Builtins_")]
    assert {one["module"] for one in builtins} == {str(tmp_path / library.name)}
    stacks = folded(rec)
    sorting = r"\(main\.js\);Builtins_ArrayPrototypeSort;Builtins_ArrayTimSort"
    assert count(stacks, sorting) >= 5, max(stacks, key=stacks.get)


@pytest.mark.parametrize("flags", [[], ["--jitless"], ["--perf-prof", "--interpreted-frames-native-stack"]])
def test_node_that_ran_before_with_no_bpf(rec, start, tmp_path, flags):
    need("node")
    (tmp_path / "known.js").write_text(known_stacks.javascript_source(60))
    node = start("node", *flags, tmp_path / "known.js", cwd=tmp_path)
    time.sleep(1)
    corescope("record", "-o", rec, *FAST, "--bpf", "off", "-p", node.pid, "-d", "1s")
    assert_known(folded(rec))


def compile_known(javac, folder, seconds):
    (folder / "Known.java").write_text(known_stacks.java_source(seconds))
    run(javac, "-d", folder, folder / "Known.java")


@pytest.mark.parametrize("package", [DEBIAN, runtimes.JDK])
def test_jvm(rec, start, tmp_path, package):
    compile_known(program(package, "javac"), tmp_path, 2)
    java = program(package, "java")
    corescope("record", "-o", rec, *FAST, "--", java, "-XX:+UseG1GC", "-Xmx32m", "-cp", tmp_path, "Known")
    stacks = folded(rec)
    assert_known(stacks)
    assert whole(stacks) >= 0.97
    assert count(stacks, r"start_thread;.*JavaMain;.*;Known\.main;Known\.drive;Known\.step_0") > 0
    assert count(stacks, r"start_thread;.*;G1\w+::") > 0
    assert any(line["file"] == "Known.java" and line["line"] > 2 for line in answer("flame", rec)["lines"])

    compile_known(program(package, "javac"), tmp_path, 60)
    interpreting = start(java, "-Xint", "-cp", tmp_path, "Known")
    time.sleep(1)
    corescope("record", "-o", tmp_path / "before", *FAST, "--bpf", "off", "-p", interpreting.pid, "-d", "700ms")
    assert_known(folded(tmp_path / "before"))


@pytest.mark.parametrize("package", [DEBIAN, runtimes.JDK])
def test_java_that_is_called_from_c_all_the_time(rec, tmp_path, package):
    javac = program(package, "javac")
    (tmp_path / "Calls.java").write_text("""
        public class Calls {
          static native void down();
          static volatile int sum;
          static void up() { for (int n = 0; n < 10; n++) sum++; }
          public static void main(String[] arguments) {
            System.load(arguments[0]);
            for (long end = System.currentTimeMillis() + 1000; System.currentTimeMillis() < end;) down();
          }
        }""")
    (tmp_path / "calls.c").write_text("""
        #include <jni.h>
        void Java_Calls_down(JNIEnv* env, jclass type) {
          const jmethodID up = (*env)->GetStaticMethodID(env, type, "up", "()V");
          for (int n = 0; n < 1000; n++) (*env)->CallStaticVoidMethod(env, type, up);
        }""")
    headers = pathlib.Path(javac).resolve().parents[1] / "include"
    run(javac, tmp_path / "Calls.java")
    run("gcc", "-O2", "-shared", "-fPIC", f"-I{headers}", f"-I{headers}/linux", "-o", tmp_path / "calls.so",
        tmp_path / "calls.c")
    corescope("record", "-o", rec, *FAST, "--", program(package, "java"), "-cp", tmp_path, "Calls",
              tmp_path / "calls.so")
    stacks = folded(rec)
    assert whole(stacks) >= 0.99
    assert count(stacks, r"Calls\.up") == count(stacks, r"Calls\.main;Calls\.down;Java_Calls_down;.*Calls\.up") > 10


def test_jvm_names_inlined_methods(rec, start, tmp_path):
    need("java", "javac")
    run("javac", "-d", tmp_path, SOURCES / "Hot.java")
    java = start("java", "-XX:CompileCommand=inline,Hot::hotLeaf", "-cp",
                 tmp_path, "Hot", stdout=subprocess.PIPE)
    assert b"warm\n" in java.stdout
    corescope("record", "-o", rec, *FAST, "-p", java.pid, "-d", "1s")
    assert share(folded(rec, "--match", "JavaMain"), r"Hot\.main;(Hot\.hotCaller;){9}Hot\.hotLeaf") >= 0.9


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
