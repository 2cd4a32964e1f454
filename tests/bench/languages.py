"""Whole and named stacks of every kind of program, and what they cost."""

import ctypes
import os
import pathlib
import re
import shutil
import subprocess
import sys
import time
import zipfile

import loads
from measuring import BUILD, CORESCOPE, NO_USER_STACK, ROOT, Recorder, cpu_seconds_of, report

sys.path.append(str(ROOT / "tests/e2e"))
import hard_stacks as native  # noqa: E402
import known_stacks  # noqa: E402
import runtimes  # noqa: E402

PYTHON = "/usr/bin/python3"
GO_CACHE = BUILD.parent / "go-cache"
NAMELESS = re.compile(r";\[(Python|Java|JavaScript|jit)\]")
LANGUAGE_CASES = {
    "python": ("true", [PYTHON, "chain.py"]),
    "node": ("true", ["node", "--no-turbo-inlining", "chain.js"]),
    "node-jitdump": ("true", ["node", "--perf-prof", "--no-turbo-inlining", "--interpreted-frames-native-stack",
                              "chain.js"]),
    "jvm": ("javac Chain.java", ["java", "-XX:-Inline", "Chain"]),
}


def folded(recording, *selection):
    text = subprocess.check_output([CORESCOPE, "flame", recording, "--format", "folded", *map(str, selection)],
                                   text=True)
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in text.splitlines())}


def recorded(folder, command, *options):
    """The stacks of one run. A program that takes seconds has too few samples at the default rate."""
    shutil.rmtree(folder / "rec", ignore_errors=True)
    subprocess.run([CORESCOPE, "record", "-q", "-F", "499", "-o", "rec", *options, "--", *command], cwd=folder,
                   stdout=subprocess.DEVNULL)
    return folded(folder / "rec", "--hide", NO_USER_STACK)


def percent(stacks, is_counted):
    return 100 * sum(samples for stack, samples in stacks.items() if is_counted(stack)) / sum(stacks.values())


def report_hard_case(name, stacks, chain):
    report(f"{name}: whole, of {sum(stacks.values()):,}",
           percent(stacks, lambda stack: "[truncated]" not in stack and not NAMELESS.search(stack)), "%", at_least=99)
    report("  and with the expected names, start-up and other threads included",
           100 * native.whole_share(stacks, chain), "%")


def hard_stacks(folder):
    """Small programs whose stacks are hard to get, at 499 Hz"""
    for name, case in native.CASES.items():
        program = native.build(case.build.replace(" -O2", " -O2 -DSECONDS=1.5"), folder / name, GO_CACHE)
        report_hard_case(name, recorded(folder / name, [program]), case.chain)
    for name, (build, command) in LANGUAGE_CASES.items():
        native.build(build, folder / name, GO_CACHE)
        report_hard_case(name, recorded(folder / name, command), native.CHAIN)


def known_programs(folder, seconds):
    """The name of each runtime, and the command that runs the program that knows its stack."""
    (folder / "known.py").write_text(known_stacks.python_source(seconds))
    (folder / "known.js").write_text(known_stacks.javascript_source(seconds))
    (folder / "Known.java").write_text(known_stacks.java_source(seconds))
    subprocess.run(["javac", "-d", folder, folder / "Known.java"], check=True)
    programs = {"Debian's python3": [PYTHON, folder / "known.py"], "Debian's java": ["java", "-cp", folder, "Known"],
                runtimes.JDK: [runtimes.fetch(runtimes.JDK) / "java", "-cp", folder, "Known"]}
    programs |= {package: [runtimes.fetch(package) / "python3", folder / "known.py"] for package in runtimes.PYTHONS}
    return programs | {package: [runtimes.fetch(package) / "node", folder / "known.js"] for package in runtimes.NODES}


def names(folder):
    """Frames against a program that knows its own stack, 6 s from its start at 499 Hz"""
    for runtime, command in known_programs(folder, 6).items():
        verdict = known_stacks.judge(recorded(folder, command))
        report(f"{runtime}: whole, of {verdict.stacks:,}", 100 * verdict.whole, "%", at_least=99)
        report(f"  right, of {verdict.frames:,} frames", 100 * verdict.right, "%", at_least=99.9)


def real_programs_in(folder):
    """mypy from its Python sources, javac on java.util, and tsc on npm."""
    tools = runtimes.fetch("mypy").parent
    shutil.copytree(next(tools.glob("lib/python3.*/site-packages/mypy")), folder / "site/mypy", dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("*.so"))
    jdk = runtimes.fetch(runtimes.JDK).parent
    with zipfile.ZipFile(jdk / "lib/jvm/lib/src.zip") as sources:
        java = [sources.extract(name, folder) for name in sources.namelist()
                if name.startswith("java.base/java/util/") and name.endswith(".java")]
    tsc = runtimes.fetch("typescript").parent / "lib/node_modules/typescript/lib/tsc.js"
    npm = runtimes.fetch(runtimes.NODES[-1]).parent / "lib/node_modules/npm"
    shutil.copytree(npm / "node_modules", folder / "npm", dirs_exist_ok=True)
    scripts = sorted(map(str, (folder / "npm").glob("*/lib/**/*.js")))
    programs = {"mypy": ["env", f"PYTHONPATH={folder}/site", tools / "bin/python3", "-m", "mypy", "--cache-dir",
                         os.devnull, folder / "site/mypy/checker.py"],
                "javac": [jdk / "bin/javac", "-nowarn", "-Xlint:none", "-proc:none", "--patch-module",
                          f"java.base={folder}/java.base", "-d", folder / "classes", *java]}
    return programs | {f"tsc on {package}": [runtimes.fetch(package) / "node", tsc, "--allowJs", "--checkJs",
                                             "--target", "es2022", "--outDir", folder / "out", *scripts]
                       for package in runtimes.NODES}


def real_programs(folder):
    """mypy, javac and tsc, from start to end at 499 Hz"""
    for name, command in real_programs_in(folder).items():
        stacks = recorded(folder, command)
        report(f"{name}: whole, of {sum(stacks.values()):,}", percent(stacks, lambda stack: "[truncated]" not in stack),
               "%", at_least=99)
        frames = sum(samples * stack.count(";") for stack, samples in stacks.items())
        nameless = sum(samples * len(NAMELESS.findall(stack)) for stack, samples in stacks.items())
        report("  frames of its language that have no name, of all frames", 100 * nameless / frames, "%", at_most=0.1)


def bpf_statistics():
    """The kernel times BPF programs for as long as the result is open."""
    return os.fdopen(ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0))


def bpf_seconds_of(pid):
    nanoseconds = (re.search(r"run_time_ns:\s*(\d+)", info.read_text())
                   for info in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir())
    return sum(int(found[1]) for found in nanoseconds if found) / 1e9


def sample_cost(folder, command, rate, warm_up=15, seconds=20):
    """Microseconds for a sample of the command on every core: in the recorder, and in its BPF program."""
    with (bpf_statistics(), loads.running(*[command] * os.cpu_count()),
          Recorder(folder, "-F", rate, "--no-counters", "--max-overhead", 0) as recorder):
        time.sleep(warm_up)
        before = bpf_seconds_of(recorder.process.pid)
        used, selection = recorder.steady_cost(0, seconds)
        in_kernel = bpf_seconds_of(recorder.process.pid) - before
    samples = sum(folded(recorder.path, *selection).values())
    return used / samples * 1e6, in_kernel / samples * 1e6


def py_spy_cost(folder, command, rate, seconds=20):
    """Its CPU microseconds for a sample."""
    with loads.running(command) as (process,):
        time.sleep(1)
        used = cpu_seconds_of([runtimes.fetch("py-spy") / "py-spy", "record", "-p", process.pid, "-r", rate,
                               "-d", seconds, "-f", "raw", "-o", folder / "spy"], stdout=subprocess.DEVNULL)
    return used / sum(int(line.rsplit(" ", 1)[1]) for line in (folder / "spy").read_text().splitlines()) * 1e6


def language_cost(folder):
    """CPU time for a sample, BPF's part included, 20 s after a warm-up of 15 s with the load on every core"""
    programs = known_programs(folder, 600)
    real = real_programs_in(folder)
    for rate in 99, 999:
        native_cost = sum(sample_cost(folder, loads.compiler(folder), rate))
        report(f"{rate} Hz: g++", native_cost, "µs")
        python = programs["Debian's python3"]
        ours, in_kernel = sample_cost(folder, python, rate)
        report(f"{rate} Hz: Python with 30 frames, {in_kernel:.1f} µs of it in BPF", ours + in_kernel, "µs", at_most=15)
        theirs = py_spy_cost(folder, python, rate)
        report("  py-spy record over ours", theirs / (ours + in_kernel), "times", at_least=30)
        again = ["sh", "-c", 'while :; do "$@"; done', "sh"]
        for name, command in (("a JVM", programs[runtimes.JDK]), ("Node", programs[runtimes.NODES[-1]]),
                              ("javac, started again and again", again + real["javac"]),
                              ("tsc, started again and again", again + real[f"tsc on {runtimes.NODES[-1]}"])):
            cost = sum(sample_cost(folder, command, rate))
            report(f"{rate} Hz: {name}, {cost:.1f} µs, over g++", cost / native_cost, "times", at_most=2)


BENCHMARKS = [hard_stacks, names, real_programs, language_cost]
