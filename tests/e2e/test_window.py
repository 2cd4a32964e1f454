"""The real window, under Xvfb."""

import os
import re
import shlex
import subprocess
import time
from xml.etree import ElementTree

import pytest

from driving import (BUNDLED, BURST, CORESCOPE, CPUS, STOLEN, WITH_WAITS, answer, corescope, count, folded, need,
                     need_viewer, parse_folded, run, share, stop, wait_until)

HOTTEST = bytes.fromhex("fbf08c")


@pytest.fixture
def display(start, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    need_viewer()
    need("xdotool", "xclip", "pngtopnm")
    server = start("Xvfb", "-displayfd", 1, "-nolisten", "tcp", "-screen", 0, "1500x940x24", stdout=subprocess.PIPE)
    monkeypatch.setenv("DISPLAY", ":" + server.stdout.readline().decode().strip())
    # Mesa leaks a few bytes, and is unloaded before a suppression could name it.
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    yield
    server.terminate()
    server.wait()


class Window:
    def __init__(self, start, *arguments, title="samples? - corescope"):
        self.process = start(CORESCOPE, "view", *arguments, stderr=subprocess.PIPE, text=True)
        self.id = run("xdotool", "search", "--sync", "--name", title).stdout.strip()
        run("xdotool", "windowfocus", "--sync", self.id)

    def title(self):
        return run("xdotool", "getwindowname", self.id).stdout

    def after(self, *actions):
        """Sends input, and returns the title that it leads to."""
        before = self.title()
        run("xdotool", *actions)
        return wait_until(lambda: self.title() != before and self.title())

    def copied(self, key):
        def pasted():
            return subprocess.run(["xclip", "-o", "-selection", "clipboard"], capture_output=True, text=True).stdout

        before = pasted()
        run("xdotool", "key", key)
        return wait_until(lambda: pasted() != before and pasted())

    def enter(self, key, text):
        run("xdotool", "key", key, "type", "--delay", 1, text)
        run("xdotool", "key", "Return")

    def close(self):
        run("xdotool", "key", "ctrl+q")
        assert self.process.wait(timeout=30) == 0, self.process.stderr.read()


def screenshot_rows(path):
    _, size, _, pixels = subprocess.run(["pngtopnm", path], check=True, capture_output=True).stdout.split(b"\n", 3)
    width, height = map(int, size.split())
    return [pixels[3 * width * row:3 * width * (row + 1)] for row in range(height)]


def test_a_click_on_a_spike_gives_its_flame_graph(rec, recorder, display, start, tmp_path):
    cpu = CPUS[-1]
    process = recorder("-C", cpu)
    run(BURST, cpu, "kernel", 400, 1200)
    run(BURST, cpu, "user", 600, 600)
    stop(process)

    # The eye finds the burst: the first long run of the hottest colour in the CPU's lane.
    quiet = ["--from", "+0s", "--to", "+0.5s"]
    corescope("view", rec, *quiet, "--screenshot", tmp_path / "window.png")
    y = 114
    burst = re.search(b"(?:" + re.escape(HOTTEST) + b"){45,}", screenshot_rows(tmp_path / "window.png")[y])
    window = Window(start, rec, *quiet)
    title = window.after("mousemove", "--window", window.id, (burst.start() + burst.end()) // 6, y, "click", 1)
    stacks = parse_folded(window.copied("ctrl+c"))
    assert f"CPU {cpu}," in title and f" {count(stacks)} busy samples" in title
    chain = r";main;shop::serve_requests;shop::rotate_keys;shop::read_entropy;getrandom;.*_\[k\]"
    assert count(stacks, chain) >= 0.9 * count(folded(rec), chain) > 15
    assert share(stacks, chain) > 0.5 and not count(stacks, "hash_tokens")
    window.close()


def test_keys_choose_a_layer_a_cpu_and_a_time(display, start):
    cpu = int((BUNDLED / "burst.txt").read_text().split()[0])
    window = Window(start, BUNDLED, "--utc")
    assert f"CPU {cpu}," in window.title()
    assert "softirq sample" in window.after("key", 4)
    assert f"CPU {cpu - 1}," in window.after("key", "Up")
    run("xdotool", "type", "g+1s")
    assert re.search(r"\.000 to [\d:]+\.000 UTC", window.after("key", "Return"))
    window.close()


def test_keys_walk_the_spikes_and_the_copied_command_opens_the_same_view(display, start):
    window = Window(start, STOLEN, "--utc")
    first = window.title()
    second = window.after("key", "n")
    assert window.after("key", "alt+Left") == first and window.after("key", "alt+Right") == second
    assert re.search(r" [12] busy samples?", window.after("key", "period"))
    assert window.after("key", "Escape") == second
    run("xdotool", "type", "ttwp")
    window.enter("slash", "encode")
    command = shlex.split(window.copied("ctrl+l"))
    assert command[-7:] == ["--tab", "bottom-up", "--wall", "--pin", "1", "--search", "encode"]
    window.close()
    assert Window(start, *command[2:]).title() == second


def test_a_newcomer_opens_a_file_and_saves_what_it_shows(display, start, tmp_path):
    window = Window(start, title="^corescope$")
    window.enter("ctrl+o", STOLEN)
    samples = int(wait_until(lambda: re.search(r"(\d+) busy sample", window.title()))[1])
    for key, name in ("ctrl+s", "flame.svg"), ("ctrl+p", "window.png"), ("ctrl+e", "part.cseg"):
        window.enter(key, tmp_path / name)
        wait_until((tmp_path / name).exists)
        time.sleep(0.5)
    window.close()
    assert f"{samples} samples" in (tmp_path / "flame.svg").read_text()
    assert any(HOTTEST in row for row in screenshot_rows(tmp_path / "window.png"))
    assert answer("explain", tmp_path / "part.cseg")["summary"] == answer("explain", STOLEN)["summary"]
    assert (tmp_path / "state/corescope/recent").read_text() == f"{STOLEN}\n"


def test_an_untouched_window_draws_nothing(display, start):
    window = Window(start, BUNDLED)

    def is_asleep():
        def wake_ups():
            return re.findall(r"ctxt_switches:\s+(\d+)", open(f"/proc/{window.process.pid}/status").read())
        before = wake_ups()
        time.sleep(1)
        return wake_ups() == before

    assert wait_until(is_asleep, 20)
    window.close()


def test_with_no_display_the_window_names_the_other_commands():
    need_viewer()
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    assert "corescope heatmap" in corescope("view", BUNDLED, status=1, env=environment).stderr


def test_the_waiting_layer_gives_flame_graphs_of_waits_and_their_wakers(display, start):
    window = Window(start, WITH_WAITS, "--from", "+0s", "--comm", "waiting")
    assert "waits - corescope" in window.after("key", "0")
    assert parse_folded(window.copied("ctrl+c")) == folded(WITH_WAITS, "--state", "waiting", "--comm", "waiting")
    run("xdotool", "key", "k")
    assert window.copied("ctrl+l").endswith("--state waiting --wakers --from +0s")
    assert "samples - corescope" in window.after("key", "1")
    window.close()


def test_the_copied_command_and_the_saved_graph_keep_the_zooms_and_the_baseline(display, start, tmp_path):
    flags = ["--tab", "diff", "--fold", "recursion", "--focus", "workload"]
    window = Window(start, STOLEN, "--from", "+3s", "--to", "+4s", "--view-from", "+2s", "--view-to", "+5s",
                    "--base-cpu", 0, "--base-to", "+1s", *flags)
    command = shlex.split(window.copied("ctrl+l"))
    assert command[-6:] == flags and {"--view-from", "--view-to", "--base-cpu", "--base-to"} < set(command)
    window.close()
    window = Window(start, *command[2:])
    assert shlex.split(window.copied("ctrl+l")) == command
    window.close()


def test_the_timeline_is_saved_as_it_is_shown(display, start, tmp_path):
    window = Window(start, WITH_WAITS, "--from", "+0s", "--tab", "timeline", "--fill", "stacks")
    picture = tmp_path / "timeline.svg"

    def has_waits():
        picture.unlink(missing_ok=True)
        window.enter("ctrl+s", picture)
        wait_until(picture.exists)
        time.sleep(0.5)
        return "waits for a lock" in "".join(ElementTree.parse(picture).getroot().itertext())

    assert wait_until(has_waits)
    window.close()
