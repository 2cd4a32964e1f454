"""The main job, on the real kernel."""

import os
import pathlib
import shutil
import subprocess
import time

import pytest

import format_reader
from driving import (BURST, CORESCOPE, CPUS, FAST, PROGRAMS, answer, between, corescope, count, folded, run, share,
                     stop, wait_until)

CALLERS = r"^burst;_start;__libc_start_main;[^;]+;main;shop::serve_requests;"
BURSTS = {
    "user": CALLERS + r"shop::parse_headers;shop::hash_tokens(;|$)",
    "kernel": CALLERS + r"shop::rotate_keys;shop::read_entropy;getrandom;(.*;)?do_syscall_64_\[k\];.*random.*_\[k\]",
}


def test_bursts_are_found_on_their_cpu_and_interval_only(rec, recorder):
    cpu = CPUS[-1]
    process = recorder()
    times = {kind: list(map(float, run(BURST, cpu, kind, 600, 300).stdout.split())) for kind in BURSTS}
    stop(process)
    info = answer("info", rec)
    assert info["lost"] == 0 and info["wall_clock"] and set(CPUS) <= set(info["cpus"])
    for kind, (start, end) in times.items():
        inside = ["--cpu", cpu, *between(start - 0.002, end + 0.002)]
        stacks = folded(rec, *inside, "--comm", "burst")
        assert share(stacks, BURSTS[kind]) > 0.9
        assert count(folded(rec), BURSTS[kind]) == count(stacks, BURSTS[kind])
        assert count(folded(rec, *inside, "--kind", kind), BURSTS[kind]) > 0.8 * count(stacks)
        cells = answer("heatmap", rec, "--cpu", cpu, "--step", "100ms", *between(start + 0.05, end - 0.05))
        assert all(value > 0.8 for value in cells["rows"][0]["share"] if value is not None)


def test_fork_rename_exec_and_exit_are_followed(rec):
    corescope("record", "-o", rec, *FAST, "--", PROGRAMS / "tasks")
    stacks = folded(rec)
    for comm, function in [("tasks", "at_start"), ("tasks", "after_fork"), ("renamed", "after_rename"),
                           ("exe", "after_exec"), ("survivor", "after_main_thread")]:
        assert count(stacks, function) == count(stacks, rf"^{comm};(?!\[trunc).*;{function}") > 30


def test_processes_of_20_ms_have_whole_stacks(rec):
    corescope("record", "-o", rec, "-a", *FAST, "--", PROGRAMS / "churn", 30, 40, PROGRAMS / "spin-old", 20)
    profile = answer("flame", rec, "--comm", "spin-old")
    assert len(profile["threads"]) == 30
    assert share(folded(rec, "--comm", "spin-old"), ";_start;.*;main;spin_old") > 0.85


def test_a_running_process_is_recorded_alone_until_it_exits(rec, start):
    wanted = start(PROGRAMS / "spin-old", 2500)
    start(PROGRAMS / "spin-new", 60_000)
    corescope("record", "-o", rec, "-p", wanted.pid)
    assert wanted.wait(timeout=5) == 0
    assert share(folded(rec), "^spin-old;_start;.*;main;spin_old") > 0.9
    assert not count(folded(rec), "spin_new")


def test_only_the_chosen_cpu_is_sampled_and_maps_made_elsewhere_count(rec):
    corescope("record", "-o", rec, "-a", "-C", CPUS[-1], "--", "taskset", "-c", CPUS[0], BURST, CPUS[-1], "user", 600)
    assert answer("info", rec)["cpus"] == [CPUS[-1]]
    assert share(folded(rec, "--comm", "burst"), BURSTS["user"]) > 0.9


def test_stock_programs_reach_their_root(rec):
    work = "for ((n = 0; n < 200000; ++n)); do :; done; /usr/bin/python3 -c 'for n in range(6000000): str(n)'"
    corescope("record", "-o", rec, *FAST, "--", "bash", "-c", work)
    for comm in "bash", "python3":
        assert share(folded(rec, "--comm", comm), ";__libc_start_main;") > 0.95


def test_a_stack_deeper_than_its_copy_hangs_under_truncated(rec):
    corescope("record", "-o", rec, *FAST, "--stack-size", "4K", "--", PROGRAMS / "tasks", "deep", 500)
    assert share(folded(rec), r"^tasks;\[truncated\];recurse") > 0.8
    assert answer("info", rec)["stacks"]["copy_ended"] > 30


def test_names_outlive_their_binary_and_a_deploy_never_swaps_them(rec, recorder, tmp_path):
    program = tmp_path / "service"
    process = recorder(*FAST)
    pids = {}
    # Over the same inode, and then as a new file, which may get the old one's inode number.
    for round_, release in enumerate(["old", "new", "old"]):
        if round_ == 2:
            program.unlink()
        shutil.copy(PROGRAMS / f"spin-{release}", program)
        with subprocess.Popen([program, "1000"]) as service:
            pids[service.pid] = release
    stop(process)
    program.unlink()
    for pid, release in pids.items():
        stacks = folded(rec, "--pid", pid)
        assert count(stacks, ";spin_[on]") == count(stacks, f"main;spin_{release}") > 0.8 * count(stacks)


def test_a_binary_that_was_replaced_while_running_keeps_its_own_names(rec, start, tmp_path):
    program = shutil.copy(PROGRAMS / "spin-old", tmp_path / "service")
    service = start(program, 60_000)
    os.replace(shutil.copy(PROGRAMS / "spin-new", tmp_path / "next"), program)
    corescope("record", "-o", rec, "-d", "1s")
    assert share(folded(rec, "--pid", service.pid), "main;spin_old") > 0.9


def test_names_come_from_a_debug_file_and_are_never_guessed(rec, tmp_path):
    for name in "linked", "bare":
        run("strip", "-o", tmp_path / name, PROGRAMS / "spin-old")
    run("objcopy", "--only-keep-debug", PROGRAMS / "spin-old", tmp_path / "linked.debug")
    run("objcopy", f"--add-gnu-debuglink={tmp_path}/linked.debug", tmp_path / "linked")
    corescope("record", "-o", rec, *FAST, "--", "sh", "-c", "./linked; ./bare", cwd=tmp_path)
    assert share(folded(rec, "--comm", "linked"), "main;spin_old") > 0.9
    assert share(folded(rec, "--comm", "bare"), r"^bare(;\[bare\+0x[0-9a-f]+\]){5}") > 0.9


def test_two_events_are_kept_apart(rec):
    corescope("record", "-o", rec, "-e", "cpu-clock,page-faults", *FAST, "--",
              "/usr/bin/python3", "-c", "for n in range(40): b'x' * (64 << 20)")
    events = {event["name"]: event["samples"] for event in answer("info", rec)["events"]}
    for name, unit in ("cpu-clock", "nanoseconds"), ("page-faults", "events"):
        profile = answer("flame", rec, "--event", name, "--idle")
        assert profile["samples"] == events[name] > 0 and profile["weight_unit"] == unit


def test_the_command_keeps_its_output_and_status(rec):
    assert corescope("record", "-o", rec, "--", "sh", "-c", "echo -F; exit 7", status=7).stdout == "-F\n"
    corescope("record", "-o", rec, "--", "sh", "-c", "kill -9 $$", status=137)


def test_recording_again_adds_to_a_private_recording(rec):
    corescope("record", "-o", rec, "--", PROGRAMS / "spin-old", 500)
    (first,) = rec.iterdir()
    before = first.read_bytes()
    corescope("record", "-o", rec, "--", PROGRAMS / "spin-new", 500)
    assert first.read_bytes() == before
    assert count(folded(rec), "spin_old") > 20 and count(folded(rec), "spin_new") > 20
    assert len(answer("info", rec)["recorded"]) == 2
    assert all(path.stat().st_mode & 0o077 == 0 for path in [rec, *rec.iterdir()])


def test_stack_memory_is_never_written(rec):
    secret = "".join(f"{byte:02x}" for byte in os.urandom(16))
    corescope("record", "-o", rec, *FAST, "--", PROGRAMS / "spin-old", 300, secret)
    sections = [bytes_ for path in rec.iterdir() for bytes_ in format_reader.Segment(path).plain_sections]
    assert any(b"spin_old" in section for section in sections)
    assert not any(secret.encode() in section for section in sections)


def test_run_on_confines_every_thread_but_not_the_command(rec, start):
    if len(CPUS) < 2:
        pytest.skip("needs two CPUs")
    process = start(CORESCOPE, "record", "-o", rec, "--run-on", CPUS[0], "--", "sh", "-c", "nproc; read _",
                    stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert int(process.stdout.readline()) == len(CPUS)
    threads = wait_until(lambda: os.listdir(f"/proc/{process.pid}/task"))
    assert len(threads) >= 3 and all(os.sched_getaffinity(int(thread)) == {CPUS[0]} for thread in threads)


def test_idle_ticks_are_kept(rec):
    before = time.time()
    corescope("record", "-o", rec, "-d", "1s")
    info = answer("info", rec)
    assert before <= info["start"] < info["end"] <= time.time()
    assert info["samples"] == count(folded(rec, "--idle")) > 50 * len(info["cpus"])
    assert info["samples"] - count(folded(rec)) == info["kinds"]["idle"]


def test_a_command_is_recorded_with_no_capability(rec):
    if int(pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this kernel lets no ordinary user sample")
    run("setpriv", "--securebits", "+noroot", "--inh-caps", "-all", CORESCOPE, "record", "-o", rec, "--",
        BURST, CPUS[0], "user", 400)
    assert count(folded(rec), "shop::hash_tokens") > 10


def test_short_processes_are_warned_of_unless_the_whole_machine_is_sampled(tmp_path):
    def warns(name, *options, processes):
        command = PROGRAMS / "churn", processes, 1000, "true"
        return "add -a" in corescope("record", "-o", tmp_path / name, *options, "--", *command).stderr

    assert warns("many", processes=200)
    assert not warns("few", processes=5)
    assert not warns("machine", "-a", processes=200)
