"""Faults that need a machine of their own. tests/guest has what happens in it."""

import json
import re
import shutil
import subprocess

import pytest

from driving import BURST, CORESCOPE, PROGRAMS, ROOT, SANITIZED, answer, between, count, folded, gaps_of, need, share

GUEST = ROOT / "tests/guest"
GUEST_FAILED = 125


@pytest.fixture
def guest(tmp_path):
    need("qemu-system-x86_64", "busybox", "cpio", "xz")
    if SANITIZED:
        pytest.skip("a sanitized program is too slow under emulation")
    shared, out = tmp_path / "shared", tmp_path / "out"
    shutil.copytree(GUEST, shared)
    shutil.copytree(ROOT / "examples", shared / "examples")
    shutil.copy(BURST, shared / "examples")
    for path in CORESCOPE, BURST, ROOT / "packaging/corescope.service", *PROGRAMS.glob("*spin*"), PROGRAMS / "tasks":
        shutil.copy(path, shared)

    def run_script(name, *options):
        result = subprocess.run([GUEST / "run-in-guest", "--out", out, "--timeout", "800", *map(str, options), "--",
                                 f"./{name}.sh"], cwd=shared, capture_output=True, text=True)
        if result.returncode == GUEST_FAILED and re.search("cannot download|no kernel package", result.stderr):
            pytest.skip("there is no kernel for the guest: " + result.stderr)
        assert result.returncode == 0, result.stdout + result.stderr
        return out

    return run_script


def times(out, name):
    return list(map(float, (out / f"{name}.time").read_text().split()))


def test_cpus_that_are_offline_sparse_or_come_back(guest):
    out = guest("hotplug", "--cpus", 4)
    info = answer("info", out / "rec")
    assert info["cpus"] == [0, 2, 3] and len(info["recorded"]) == 1 and info["lost"] == 0
    for cpu, name in (2, "before"), (2, "after"), (3, "late"):
        assert count(folded(out / "rec", "--cpu", cpu, *between(*times(out, name))), "main;.*hash_tokens") > 10
    (gone,), (returning,) = times(out, "gone"), times(out, "returning")
    assert any(gap["cpu"] == 2 and gap["reason"] == "offline" and gap["start"] < gone + 0.2 for gap in info["gaps"])
    rows = answer("heatmap", out / "rec", "--step", "100ms", *between(gone + 0.2, returning))["rows"]
    assert "measured" in rows[0]["state"] and set(rows[1]["state"] + rows[2]["state"]) == {"not_recorded"}


def test_one_busy_cpu_of_64(guest):
    out = guest("many-cpus", "--cpus", 64, "--mem", 2048)
    assert answer("info", out / "rec")["cpus"] == list(range(64))
    everywhere = count(folded(out / "rec"), "hash_tokens")
    assert count(folded(out / "rec", "--cpu", 39), "main;.*hash_tokens") == everywhere > 5
    assert (out / "smaps").read_text().count("[perf_event]") == 64


def test_containers_and_cgroups(guest):
    out = guest("containers")
    assert share(folded(out / "v2", "--cgroup", "shop.service"), "^app;.*main;spin_old") > 0.8
    contained = folded(out / "v2", "--cgroup", "9b7d01c2a4e5", "--comm", "app")
    assert share(contained, "main;spin_new") > 0.8 and not count(contained, "spin_old")
    assert {thread["cgroup_label"] for thread in answer("flame", out / "v2", "--match", "^spin_[on]")["threads"]} == {
        "shop.service", "container 9b7d01c2a4e5"}
    assert share(folded(out / "v1", "--cgroup", "pod 3f1c9a2e"), "main;spin_old") > 0.8


def test_kernel_modules_and_bpf_programs_loaded_later(guest):
    functions = answer("flame", guest("kernel-code") / "rec")["functions"]
    for pattern, module in ("brd_submit_bio", "[brd]"), ("bpf_prog_[0-9a-f]+_staged", "[bpf]"):
        (found,) = [function for function in functions if re.fullmatch(pattern, function["name"])]
        assert found["module"] == module and found["total"]["samples"] > 10


def test_fewer_rights_record_what_is_allowed_and_say_what_is_missing(guest):
    out = guest("privileges")
    log = {path.stem: path.read_text() for path in out.glob("*.log")}
    doctor = {path.stem: json.loads(path.read_text()) for path in out.glob("*.json")}
    assert {path.stem for path in out.glob("*.status") if path.read_text() != "0\n"} == {"refused"}
    assert re.fullmatch(r"corescope: no permission.*paranoid is 3; run with sudo.*\n", log["refused"])
    assert "bundled recording" in log["demo"] and "shop::hash_tokens" in log["demo"]
    assert [doctor[name]["can_record"] for name in ("refused", "own", "perfmon")] == ["nothing", "own", "machine"]

    assert "kernel is not recorded" in log["own"] and "CAP_IPC_LOCK" in log["own"]
    assert share(folded(out / "own"), "main;spin_new") > 0.8
    assert "CAP_SYS_PTRACE" in log["perfmon"] and "kallsyms" in log["perfmon"]
    assert count(folded(out / "perfmon"), r"^spin-old;\[truncated\]") > 20
    assert "warning" not in log["enough"]
    assert count(folded(out / "enough"), "main;spin_old") > 20 and count(folded(out / "enough", "--idle"), "do_idle")
    assert answer("info", out / "hidden")["facts"]["missing"] == "kernel names"
    assert any("kptr_restrict" in (check["remedy"] or "") for check in doctor["hidden"]["checks"])


def test_a_full_or_stalled_disk_loses_nothing_and_a_power_cut_little(guest):
    out = guest("disk-trouble")
    assert "No space left" in (out / "rec.log").read_text()
    info = answer("info", out / "rec")
    assert (info["lost"], gaps_of(info), info["warnings"], len(info["recorded"])) == (0, [], [], 1)
    assert all(answer("heatmap", out / "rec", "--comm", "spin-old", "--step", "1s")["all"]["samples"][1:-1])
    assert times(out, "cut")[0] - answer("info", out / "cut")["end"] < 8


def test_a_clock_step_keeps_one_timeline(guest):
    out = guest("clock-step")
    info = answer("info", out / "rec")
    assert len(info["recorded"]) == 1 and "stepped" in info["warnings"][0]
    start, end = times(out, "after")
    assert share(folded(out / "rec", "--cpu", 1, *between(start, end)), "rotate_keys") > 0.5
    assert count(folded(out / "rec", "--to", f"@{start}"), "hash_tokens") > 10


def test_the_service_records_under_systemd(guest):
    need("systemctl")
    out = guest("service")
    assert (out / "rec.log").read_text() == ""
    assert answer("info", out / "rec")["segments"][-1]["sealed"]
    assert share(folded(out / "rec", "--cgroup", "staged.service", "--comm", "spin-old"), "main;spin_old") > 0.8
    assert count(folded(out / "rec", "--idle"), "do_idle")
