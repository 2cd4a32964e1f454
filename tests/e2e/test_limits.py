"""A reader's time and memory follow the size of the data, and never a number or a date in it."""

import json
import os
import random
import resource
import shutil
import subprocess

import pytest

from driving import CORESCOPE, SANITIZED, STOLEN, corescope, parse_folded
from format_reader import INDEX, SAMPLES, Fields
from segment_editor import EditedSegment, uint

# Both are many times what these inputs need, so they catch a runaway and do not measure speed.
MOST_CPU_SECONDS = 200 if SANITIZED else 20
MOST_BYTES = 1 << 30
READERS = ["info", "flame --json", "heatmap", "heatmap --json --layer steal", "spikes", "explain", "replay", "diff",
           "stat", "stat --step 1s --show interrupts", "stat --show sched", "stat --show cgroups", "extract -o -",
           "export --format perfetto -o -", "export --format pprof -o -", "report -o -", "extract --context -o -"]
YEAR = 365 * 86400 * 10**9


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))


def capped(reader, path, *more):
    """Returns an answer or a refusal, and fails on anything else."""
    command, *options = reader.split()
    result = subprocess.run([CORESCOPE, command, path, *options, *more], capture_output=True, preexec_fn=cap,
                            timeout=10 * MOST_CPU_SECONDS)
    assert result.returncode in (0, 1), (reader, result.returncode, result.stderr[-1000:])
    assert b"out of memory" not in result.stderr and b"std::" not in result.stderr, (reader, result.stderr[-1000:])
    return result


def stolen_segment():
    return EditedSegment(next(STOLEN.glob("*.cseg")))


def with_wild_number(segment, chance):
    """Puts a large number in the place of one value, in a block's directory or in one of its sections."""
    wild = chance.choice([2**chance.randrange(7, 64) - chance.randrange(2), chance.randrange(1, 120) * YEAR])
    if chance.random() < 0.2:
        block = chance.choice(segment.blocks)
        setattr(block, chance.choice(["start", "length"]), wild)
        return False
    kind = chance.choice(sorted({section.type for block in segment.blocks for section in block.sections}))
    section = chance.choice(segment.sections(kind))
    # Counts and times mostly stand near a section's start.
    place = chance.randrange(min(len(section.plain), chance.choice([8, 40, 10**9])))
    rest = Fields(section.plain[place:] + b"\0")
    rest.uint()
    section.plain = section.plain[:place] + uint(wild) + rest.read()[:-1]
    return kind == INDEX


def test_no_number_in_a_segment_stops_a_reader(tmp_path):
    """MUTANTS=2000 tries more."""
    answered = 0
    mutants = int(os.environ.get("MUTANTS", 40))
    for seed in range(mutants):
        chance, segment = random.Random(seed), stolen_segment()
        if chance.random() < 0.5:
            segment.drop_footer()
        path = segment.write(tmp_path / f"{seed}.cseg", keeps_index=with_wild_number(segment, chance))
        answered += sum(capped(reader, path).returncode == 0 for reader in chance.sample(READERS, 4))
        path.unlink()
    assert answered > 2 * mutants


@pytest.mark.parametrize("field", ["start", "length"])
def test_a_block_that_is_decades_away_or_long_is_read_in_a_moment(field, tmp_path):
    segment = stolen_segment()
    segment.drop_footer()
    last = next(block for block in reversed(segment.blocks) if any(one.type == SAMPLES for one in block.sections))
    setattr(last, field, getattr(last, field) + 50 * YEAR)
    segment.blocks = segment.blocks[:segment.blocks.index(last) + 1]
    path = segment.write(tmp_path / "far.cseg")
    for reader in READERS:
        capped(reader, path)
    found = capped("spikes --json", path)
    assert "encoder" in found.stdout.decode() and b"from any sample" in found.stderr


def test_one_garbled_time_in_text_is_named_and_costs_nothing(tmp_path):
    text = tmp_path / "script.txt"
    times = [100 + tick / 100 for tick in range(300)]
    times[150] += 10**9
    text.write_text("".join(f"shop 7 [000] {time:.6f}: 10000000 cpu-clock:\n\t1010 work (/bin/shop)\n\n"
                            for time in times))
    for reader in READERS:
        assert b"1000000101.5" in capped(reader, text).stderr
    assert parse_folded(capped("flame --format folded", text).stdout.decode()) == {"shop;work": 300}


def test_deep_stacks_are_whole_in_text_and_a_graph_says_what_it_left_out(tmp_path):
    chance = random.Random(1)
    stacks = {";".join(["t", *chance.choices("abcdefgh", k=900)]): 1 for _ in range(2500)}
    text = tmp_path / "deep.folded"
    text.write_text("".join(f"{stack} 1\n" for stack in stacks))
    assert parse_folded(capped("flame --format folded", text).stdout.decode()) == stacks
    drawn = capped("flame --format svg", text)
    assert drawn.returncode == 0 and b"without their middle" in drawn.stderr
    assert json.loads(capped("diff --json", text, text).stdout)["after"]["samples"] == len(stacks)


def test_samples_that_are_far_apart_cost_no_more_than_they_weigh(tmp_path):
    text = tmp_path / "script.txt"
    for cpus, apart in (96, 3500), (4000, 0.075):
        text.write_text("".join(f"shop 7 [{tick % cpus:03}] {100 + tick * apart:.6f}: 10000000 cpu-clock:\n"
                                "\t1010 work (/bin/shop)\n\n" for tick in range(4000)))
        for reader in "spikes", "explain", "stat --top" + (" --to +70s" if cpus > 96 else ""):
            assert capped(reader, text).returncode == 0


def test_a_hole_in_a_series_is_no_work(tmp_path):
    rec = shutil.copytree(STOLEN, tmp_path / "rec")
    times = [1798269308 + second for second in range(5)] + [1798269308 + 10 * YEAR // 10**9]
    (tmp_path / "series.csv").write_text("time,rate\n" + "".join(f"{time},5\n" for time in times))
    corescope("import", "--series", tmp_path / "series.csv", "-o", rec)
    assert len(json.loads(capped("stat --json --show series --step 1s", rec).stdout)["rows"]) == len(times)
    assert capped("stat --step 1s", rec).returncode == capped("replay --speed 1000", rec).returncode == 0
    dates = {line[:10] for line in capped("stat --show series --utc", rec).stdout.decode().splitlines()}
    assert {"2026-12-26", "2036-12-23"} <= dates
