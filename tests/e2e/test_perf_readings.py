"""Ordinary perf files that are easy to misread. Each case is tried as perf.data and as text."""

import gzip
import re

import pytest

from driving import answer, corescope, count, folded
from staged_files import kallsyms_text, perf_data_bytes, perf_script_text

HANDLER = ["nvme_irq", "__handle_irq_event_percpu", "common_interrupt", "do_idle"]
OWN_TIMER = ["perf_swevent_hrtimer", "__hrtimer_run_queues", "hrtimer_interrupt", "do_idle"]
ASLEEP = ["_raw_spin_unlock_irq", "do_idle"]
WORK = ["vfs_read"]
FUNCTIONS = sorted({*HANDLER, *OWN_TIMER, *ASLEEP, *WORK})
FULL = 30_000_000


def ticks(cpu, pid, event, period, stack):
    return [(100 + tick / 100, cpu, pid, event, period, stack) for tick in range(300)]


@pytest.fixture(params=["perf.data", "text"])
def staged(request, tmp_path):
    def write(samples):
        if request.param == "text":
            (tmp_path / "input").write_text(perf_script_text(samples, FUNCTIONS))
        else:
            (tmp_path / "input").write_bytes(perf_data_bytes(samples, FUNCTIONS))
            (tmp_path / "kallsyms").write_text(kallsyms_text(FUNCTIONS))
        return tmp_path / "input"

    return write


def loads(path):
    """Of each CPU, in the middle second."""
    return {row["cpu"]: row["share"][1] for row in answer("heatmap", path, "--step", "1s")["rows"]
            if isinstance(row["cpu"], int)}


def about(expected):
    return pytest.approx(expected, abs=0.02)


def test_a_hard_interrupt_of_the_idle_task_is_work(staged):
    path = staged(sorted(ticks(0, 0, "cycles", FULL, HANDLER) + ticks(1, 0, "cycles", FULL, ASLEEP)))
    assert loads(path) == about({0: 1, 1: 0})
    assert count(folded(path, "--kind", "kernel"), "nvme_irq") == count(folded(path)) == 300


def test_the_interrupt_of_a_sampling_clock_is_no_work(staged):
    path = staged(sorted(ticks(0, 0, "cpu-clock", 10**7, OWN_TIMER) + ticks(1, 0, "cpu-clock", 10**7, HANDLER)))
    assert loads(path) == about({0: 0, 1: 1})


def test_perf_data_with_no_kernel_names_says_that_interrupts_look_idle(tmp_path):
    (tmp_path / "perf.data").write_bytes(perf_data_bytes(ticks(0, 0, "cycles", FULL, HANDLER), FUNCTIONS))
    assert "interrupts of an idle CPU cannot be seen" in corescope("info", tmp_path / "perf.data").stderr


def test_folded_stacks_tell_interrupts_from_idleness_too(tmp_path):
    (tmp_path / "stacks").write_text("".join(f"swapper;{';'.join(reversed(stack))} {samples}\n"
                                             for stack, samples in ((HANDLER, 1), (OWN_TIMER, 20), (ASLEEP, 300))))
    kinds = answer("info", tmp_path / "stacks")["kinds"]
    assert (kinds["kernel"], kinds["idle"]) == (1, 320)


def test_both_kinds_of_core_are_one_event_with_a_clock_each(staged):
    path = staged(sorted(ticks(0, 12, "cpu_core/cycles/P", 45_000_000, WORK)
                         + ticks(8, 13, "cpu_atom/cycles/P", FULL, WORK)))
    assert [(event["name"], event["samples"]) for event in answer("info", path)["events"]] == [("cycles:P", 600)]
    assert loads(path) == about({0: 1, 8: 1})
    assert count(folded(path, "--event", "cpu_atom/cycles/P")) == count(folded(path, "--event", "cycles")) == 600


def test_in_frequency_mode_load_goes_by_periods(staged, tmp_path):
    path = staged(sorted(ticks(0, 12, "cycles", FULL // 20, WORK) + ticks(1, 13, "cycles", FULL, WORK)))
    corescope("import", path, "-o", tmp_path / "rec")
    corescope("extract", path, "--cpu", 0, "-o", tmp_path / "light.cseg")
    assert loads(path) == loads(tmp_path / "rec") == about({0: 0.05, 1: 1})
    assert loads(tmp_path / "light.cseg") == about({0: 0.05})


def test_load_is_called_a_guess_when_no_core_was_full(staged):
    path = staged(ticks(0, 12, "cycles", 2_500_000, WORK))
    assert loads(path) == about({0: 0.1}) and "load is a guess" in corescope("info", path).stderr


def test_a_stray_time_is_kept_and_named(staged):
    samples = ticks(0, 12, "cpu-clock", 10**7, WORK)
    samples[150] = (99_999_100, *samples[150][1:])
    info = answer("info", staged(samples))
    assert info["samples"] == 300
    assert any("the time 99999100.000000 is 1,157 days after the rest" in warning for warning in info["warnings"])


def test_an_impossible_time_costs_only_its_own_sample(staged):
    samples = ticks(0, 12, "cpu-clock", 10**7, WORK)
    samples[150] = (9_000_000_000, *samples[150][1:5], HANDLER)
    path = staged(samples)
    assert [(stack.split(";")[1:], samples) for stack, samples in folded(path).items()] == [(["vfs_read_[k]"], 299)]
    assert re.search(r"1 (line|sample|record) .*skipped", corescope("info", path).stderr)


def test_a_stray_date_in_a_series_is_named(tmp_path):
    rows = [f"{2062 if second == 5 else 2026}-12-25T12:00:{second:02}Z,1" for second in range(10)]
    (tmp_path / "series.csv").write_text("\n".join(["time,rate", *rows, ""]))
    assert re.search("the time 2062-12-25 .* days after the rest",
                     corescope("import", "--series", tmp_path / "series.csv", "-o", tmp_path / "rec").stderr)


def test_pasted_text_has_its_frames_whatever_became_of_its_white_space(tmp_path):
    for header in "dd    12 [003] 100.000000:    1000000 cycles: ", "dd    12    1000000 cycles: ", "dd    12 cycles: ":
        for file in " (/bin/dd)", "":
            text = f"{header}\n\t          401120 add{file}\n\t          401200 main{file}\n\n" * 3
            for pasted in (text, re.sub(r"(?m)^[ \t]+", "", text), re.sub(r"[ \t]+", " ", text),
                           re.sub(r"(?m)^ ", "", re.sub(r"[ \t]+", " ", text)), text.expandtabs(4)):
                result = corescope("flame", "-", "--format", "folded", input=pasted)
                assert result.stdout == "dd;main;add 3\n" and "skipped" not in result.stderr, pasted


def test_a_kallsyms_beside_perf_data_is_used_only_if_it_is_of_that_boot(tmp_path):
    (tmp_path / "perf.data").write_bytes(perf_data_bytes(ticks(0, 12, "cpu-clock", 10**7, WORK), FUNCTIONS))
    (tmp_path / "web-3.kallsyms.gz").write_bytes(gzip.compress(kallsyms_text(FUNCTIONS).encode()))
    for path in tmp_path, tmp_path / "perf.data":
        assert count(folded(path), "vfs_read") == 300 and answer("info", path)["warnings"] == []
    for other in {"moved": 0x200000}, {"longer": 0x1000}:
        (tmp_path / "web-3.kallsyms.gz").write_bytes(gzip.compress(kallsyms_text(FUNCTIONS, **other).encode()))
        assert count(folded(tmp_path), "vfs_read") == 0 and "not provably" in corescope("info", tmp_path).stderr


def test_a_name_that_doubles_stays_mangled_in_text():
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    name = "_Z1fI1A1PIS0_S0_E" + "".join(f"S1_IS{digit}_S{digit}_E" for digit in digits[2:]) + "Evv"
    for text in (f"a;_ZN4shop4loadEv;{name} 1\n",
                 f"a 1 [000] 1.000000: cpu-clock:\n\t10 {name} (/tmp/perf-1.map)\n\t20 _ZN4shop4loadEv (/a)\n"):
        assert corescope("flame", "-", "--format", "folded", input=text).stdout == f"a;shop::load;{name} 1\n"


@pytest.mark.parametrize("event", ["cpu_clk_unhalted.thread", "CPU_CYCLES", "instructions"])
def test_frequency_mode_in_text_is_known_whatever_the_event_is_called(tmp_path, event):
    path = tmp_path / "input"
    path.write_text(perf_script_text(sorted(ticks(0, 5, event, FULL // 20, WORK) + ticks(1, 6, event, FULL, WORK)),
                                     FUNCTIONS))
    assert loads(path) == about({0: 0.05, 1: 1})
    turns = answer("replay", path, "--cpu", 0, "--at", "+1s")["turns"]
    assert sum(turn["end"] - turn["start"] for turn in turns if turn["state"] == "run") == about(0.05)
    assert "light load" in corescope("export", path, "--format", "perfetto", "-o", "-").stderr


@pytest.mark.parametrize("time", ["100.0{}0000: ", ""], ids=["timed", "untimed"])
def test_text_that_an_editor_indented_keeps_threads_that_look_like_addresses(tmp_path, time):
    lines = [line for number, comm in enumerate(["gcc", "cc1", "dd"])
             for line in (f"{comm} 32 [001] {time.format(number)}cpu-clock:", "\t    2438 work+0x12e (/bin/p)", "")]
    (tmp_path / "input").write_text("".join(f"\t{line}\n" for line in lines))
    assert folded(tmp_path / "input") == {"gcc;work": 1, "cc1;work": 1, "dd;work": 1}
    (tmp_path / "input").write_text("".join(f"> {line}\n" for line in lines))
    assert "quoted text" in corescope("info", tmp_path / "input", status=1).stderr


def test_an_impossible_period_costs_only_its_sample(tmp_path):
    samples = ticks(0, 5, "cpu-clock", 2**62, WORK)[:1] + ticks(0, 5, "cpu-clock", 10**7, WORK)[1:]
    (tmp_path / "input").write_text(perf_script_text(samples, FUNCTIONS))
    info = answer("info", tmp_path / "input")
    assert [(event["name"], event["samples"]) for event in info["events"]] == [("cpu-clock", 299)]
    assert "impossible period" in str(info["warnings"])
