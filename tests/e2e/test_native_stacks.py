"""Whole stacks of native code that has no frame pointers, no tables, or stacks of its own."""

import time

import pytest

import hard_stacks
import runtimes
from driving import BUILD, FAST, SANITIZED, answer, corescope, count, folded, need, need_bpf, share

GO_CACHE = BUILD.parent / "go-cache"


def built(name, folder, programs=None):
    need("gcc", "musl-gcc", "go")
    return hard_stacks.build(hard_stacks.CASES[name].build, folder / "source", GO_CACHE, programs)


def assert_whole(rec, name, *options):
    stacks = folded(rec, "--kind", "user", *options)
    assert count(stacks) >= 20
    assert hard_stacks.whole_share(stacks, hard_stacks.CASES[name].chain) >= 0.95, max(stacks, key=stacks.get)


@pytest.mark.parametrize("name", hard_stacks.CASES)
def test_hard_stacks(rec, tmp_path, name):
    program = built(name, tmp_path)
    if not hard_stacks.CASES[name].needs_bpf:
        corescope("record", "-o", tmp_path / "without", *FAST, "--bpf", "off", "--", program)
        assert_whole(tmp_path / "without", name)
    need_bpf()
    # A sanitized recorder falls behind on deep stacks, which are then cut.
    corescope("record", "-o", rec, "-F", 199 if SANITIZED else 999, "--max-overhead", 0, "--", program)
    assert_whole(rec, name)


@pytest.mark.parametrize("name", [name for name in hard_stacks.CASES if name.startswith("go-")])
def test_newest_go(rec, tmp_path, name):
    need_bpf()
    programs = runtimes.fetch(runtimes.GO) or pytest.skip("there is no newer Go; install micromamba")
    corescope("record", "-o", rec, *FAST, "--", built(name, tmp_path, programs))
    assert_whole(rec, name)


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_text_that_moved_before_the_recorder_came(rec, start, tmp_path, linker):
    # lld puts _init after the code, which then starts with _start.
    first = "-D_init=_start -fuse-ld=lld" if linker == "lld" else ""
    program = start(hard_stacks.build(f"{hard_stacks.CC} {first} remapped_text.c", tmp_path, GO_CACHE), "endless")
    time.sleep(0.2)
    assert not any("r-xp" in line and "a.out" in line for line in open(f"/proc/{program.pid}/maps"))
    corescope("record", "-o", rec, *FAST, "-p", program.pid, "-d", "500ms")
    assert_whole(rec, "remapped-text")


def test_text_that_is_sampled_while_it_moves(rec, tmp_path):
    program = hard_stacks.build(f"{hard_stacks.CC} slowly_moved_text.c", tmp_path / "source", GO_CACHE)
    corescope("record", "-o", rec, *FAST, "--", program)
    stacks = folded(rec)
    assert count(stacks, "main;move") >= 10 and count(stacks, "main;outer_step;middle_step;hot_leaf") >= 50
    assert not count(stacks, r"\[jit\]")


def test_jitdump_names_go_by_time(rec, tmp_path):
    program = hard_stacks.build(f"{hard_stacks.CC} moving_code.c", tmp_path / "source", GO_CACHE)
    corescope("record", "-o", rec, *FAST, "--", program, cwd=tmp_path)
    stacks = folded(rec, "--kind", "user")
    for caller, name in ("calls_first", "first"), ("calls_second", "second"), ("calls_moved", "second"):
        assert share(stacks, f";main;{caller};run;{name}$") > 0.2
    assert not count(stacks, "calls_first.*;second|calls_(second|moved).*;first|\\[jit\\]")


def test_libraries_that_swap_places_quickly_never_get_the_other_ones_name(rec, tmp_path):
    source = f"{hard_stacks.CC} swapped_libraries.c"
    libraries = (f"{source} -shared -fPIC -DWORK={name} -o {name}.so" for name in ("first", "second"))
    program = hard_stacks.build(" && ".join([*libraries, source]), tmp_path / "source", GO_CACHE)
    corescope("record", "-o", rec, "--", program, cwd=program.parent)
    stacks = folded(rec)
    assert count(stacks, "loads_first;call;first|loads_second;call;second") > 0
    assert not count(stacks, "loads_first;call;second|loads_second;call;first")


def test_info_and_doctor_say_why_stacks_are_poor(rec, start, tmp_path):
    program = hard_stacks.build(f"{hard_stacks.CC} -s -DFRAME_BYTES=100000 -DSECONDS=60 plain.c -o poor", tmp_path,
                                GO_CACHE).with_name("poor")
    process = start(program)
    corescope("record", "-o", rec, *FAST, "--bpf", "off", "-p", process.pid, "-d", "500ms")
    (poor,) = answer("info", rec)["poor_stacks"]
    assert (poor["comm"], poor["pid"]) == ("poor", process.pid)
    assert min(poor["cut"], poor["nameless"]) > 0.9 * poor["samples"]
    faults = {fault["fault"]: fault for fault in poor["faults"]}
    assert "BPF" in faults["deeper_than_copy"]["remedy"]
    assert faults["stripped_file"]["reason"] == f"{program} is stripped"
    assert f"nameless, since {program} is stripped; install its debug file" in corescope("info", rec).stdout
    assert any("poor: " in line and "is stripped" in line for line in corescope("doctor").stdout.splitlines())
