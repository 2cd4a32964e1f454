"""`corescope top`, in tmux and into a pipe."""

import json
import os
import re
import shlex
import signal
import subprocess

import pytest

from driving import (BUILD, BUNDLED, BURST, CORESCOPE, CPUS, PROGRAMS, STOLEN, WITH_WAITS, answer, corescope, count,
                     folded, need, need_bpf, refusal, run, wait_until)
from test_containers import PODS
from test_mcp import Piped


class Pane:
    """A shell in a tmux server of the test's own."""

    def __init__(self, folder):
        self.folder = folder
        self.tmux("-f", "/dev/null", "-u", "new-session", "-d", "-x", 80, "-y", 24, "-c", folder, "sh")

    def tmux(self, *arguments):
        return run("tmux", "-S", self.folder / "tmux", *arguments, env={**os.environ, "LC_ALL": "C.UTF-8"}).stdout

    def top(self, *arguments, before=""):
        command = shlex.join(map(str, [CORESCOPE, "top", *arguments]))
        self.tmux("send-keys", f"clear; stty -g >before; {before} sh -c 'echo $$ >pid; exec \"$@\"' - {command}; "
                  "echo status $?; stty -g | cmp - before && echo restored-$((1+1))", "Enter")
        return self.shows("q quit|Warning|Nothing is being added")

    def shows(self, pattern, *options):
        screens = [""]

        def found():
            screens[0] = self.tmux("capture-pane", "-p", *options)
            return re.search(pattern, screens[0], re.MULTILINE) and screens[0]

        try:
            return wait_until(found, 30)
        except AssertionError:
            pytest.fail(f"no {pattern} in\n{screens[0]}")

    def press(self, *keys, expect):
        self.tmux("send-keys", *keys)
        return self.shows(expect)


@pytest.fixture
def pane(tmp_path):
    need("tmux")
    made = Pane(tmp_path)
    yield made
    made.tmux("kill-server")


def test_it_shows_a_hot_core_and_narrows_pauses_explains_and_saves(rec, pane, start, tmp_path):
    cpu = CPUS[-1]
    busy = start(BURST, cpu, "user", 120000, 0)
    pane.top()
    pane.shows(rf"(^| ){cpu} .*[▆▇█]{{3}}")
    pane.press("c", str(cpu), "Enter", expect=rf"^CPU {cpu} +\d+ usr")
    pane.press("Tab", expect=rf"process\n.*% +{busy.pid}  burst")
    pane.press("Enter", expect=f"pid {busy.pid}\n.*function\n.*hash_tokens")
    pane.press("Enter", expect=r"from shop::")
    clock = re.search(r"\d\d:\d\d:\d\d", pane.press("Space", expect="PAUSED"))[0]
    pane.press("Left", expect=rf"CPUs?  (?!{clock})\d")
    pane.press("Right", "f", expect=rf"(?s){clock}.*saturated core:")
    pane.press("s", "kept.cseg", "Enter", expect="Saved .* in kept.cseg")
    pane.press("s", "kept.cseg", "Enter", expect="kept.cseg exists")
    pane.press("q", expect="status 0\nrestored-2")
    assert count(folded(tmp_path / "kept.cseg", "--pid", busy.pid), "hash_tokens") > 100


def test_python_and_javascript_functions_have_colours_of_their_own(pane, start):
    need_bpf()
    need("node")
    start("/usr/bin/python3", "-c", "def in_python():\n  while True: pass\nin_python()")
    start("node", "-e", "(function in_script() { for (;;); })()")
    # These take the first row, which is chosen and so has no colour.
    for _ in range(3):
        start(PROGRAMS / "spin-old", 120000)
    pane.top()
    python, script = (re.search(pattern, pane.shows(pattern, "-e"))[1] for pattern in (
        r"\x1b\[([\d;]+)min_python \(<string>\)", r"\x1b\[([\d;]+)min_script \(\[eval\]\)"))
    assert len({python, script, "39"}) == 3


def test_it_sums_cgroups_by_namespace_and_pod_and_narrows_to_one(pane):
    pane.top(PODS)
    pane.press("+", "+", "+", "+", "g", expect="pod shop/web-node-7 container app")
    pane.press("g", expect=r"share  namespace\n(.*\n)?.*%  shop")
    pane.press("g", expect=r"share  pod\n(.*\n)?.*%  batch/report-node-7")
    pane.press("Enter", expect=r"pod \w+/\w+-node-7")


def test_96_cpus_fit_80_by_24_with_no_colour_and_any_size_will_do(pane, tmp_path):
    (tmp_path / "big").mkdir()
    run(BUILD / "tests/generate", tmp_path / "big", 20)
    screen = pane.top("big", before="NO_COLOR=1")
    assert sorted(map(int, re.findall(r"(\d+)[.:uksUKS!]{7}", screen))) == list(range(96))
    assert "function_" in screen and not re.search(r"\x1b\[[\d;]*3[0-8]m", pane.shows("function_", "-e"))
    for width, height in (3, 2), (20, 9), (200, 60):
        pane.tmux("resize-window", "-x", width, "-y", height)
        pane.tmux("send-keys", "Down", "h", "Left")
    pane.shows(r"95 *[.:uksUKS!]{15}")
    pane.press("c", "96", "Enter", expect="no CPU '96'; choose among 0-95")
    pane.press("?", expect="A strip")


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGABRT, 134)])
def test_the_terminal_is_restored_after_a_signal(pane, tmp_path, number, status):
    pane.top(BUNDLED, before="ulimit -c 0;")
    os.kill(int((tmp_path / "pid").read_text()), number)
    assert "function" not in pane.shows(f"status {status}\nrestored-2")


def test_into_a_pipe_it_prints_plain_text_until_the_reader_leaves(rec, start):
    busy = start(BURST, CPUS[-1], "user", 60000, 0)
    top = start(CORESCOPE, "top", "-p", busy.pid, stdout=subprocess.PIPE, text=True)
    text = ""
    while "hash_tokens" not in text:
        text += next(top.stdout)
    assert re.search(rf"CPU +{CPUS[-1]} .* usr .* steal", text) and "\x1b" not in text
    top.stdout.close()
    assert top.wait(timeout=30) == -signal.SIGPIPE


def test_it_follows_a_recorder_without_sampling(rec, recorder, start):
    recorder("--segment", "2s")
    wait_until(lambda: subprocess.run([CORESCOPE, "info", rec], capture_output=True).returncode == 0)
    busy = start(BURST, CPUS[-1], "user", 60000, 0)
    top = start(CORESCOPE, "top", rec, "--json", "-n", 5, "--pid", busy.pid, stdout=subprocess.PIPE)
    updates = [json.loads(top.stdout.readline())]
    assert "perf_event" not in open(f"/proc/{top.pid}/maps").read()
    updates += map(json.loads, top.stdout)
    last = updates[-1]
    assert len(updates) == 5 and last["end"] >= updates[0]["end"] + 3
    assert last["samples"] == answer("flame", rec, "--pid", busy.pid, "--from", f"@{last['start']}", "--to",
                                     f"@{last['end']}")["samples"] > 100


def test_a_recording_that_has_ended_is_printed_once(tmp_path):
    result = corescope("top", BUNDLED)
    assert result.stdout.count("self  total") == 1 and "nothing is being added" in result.stderr
    assert "no segment" in refusal("top", tmp_path)[0]


def test_it_counts_and_lists_the_threads_that_are_stuck(pane):
    pane.top(WITH_WAITS, "--comm", "stuck")
    pane.shows("Stuck: 2 threads")
    pane.press("w", expect=r"still waits for a lock in shop::place_order\n +pthread_mutex_lock < shop::place_order")


@pytest.mark.parametrize("recording, state", [(WITH_WAITS, "waiting"), (STOLEN, "running")], ids=["waiting", "running"])
def test_it_names_the_same_cause_as_the_command_line_and_mcp(pane, start, recording, state):
    shown = json.loads(corescope("top", recording, "--json").stdout)
    span = {"from": f"@{shown['start']}", "to": f"@{shown['end']}"}
    cause = answer("explain", recording, "--from", span["from"], "--to", span["to"])["cause"]
    assert cause["state"] == state
    told = Piped(start, recording).result("explain", **span)["cause"]
    assert all(told[key] == cause[key] for key in ("summary", "state", "tid", "function"))
    pane.top(recording)
    assert "CAUSE " + cause["summary"] in " ".join(pane.press("f", expect="CAUSE").split())
