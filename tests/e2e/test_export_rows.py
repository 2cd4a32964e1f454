"""The exports with a row for each sample, and what other tools take from the start of ours."""

import collections
import csv
import io
import json
import re

from driving import ROOT, answer, corescope, folded, need, run

KEPT = ROOT / "tests/recordings/v1"
CLOCK = ["--event", "cpu-clock"]
COLUMNS = "time cpu pid tid comm process cgroup kind event samples weight function module stack".split()


def rows_of(format_, *arguments, **options):
    text = corescope("export", *arguments, "--format", format_, "-o", "-", **options).stdout
    return list(csv.DictReader(io.StringIO(text)) if format_ == "csv" else map(json.loads, text.splitlines()))


def test_the_rows_add_up_to_the_flame_graph():
    for selection in [], ["--idle"], ["--cpu", 1, "--from", "+1s", "--to", "+3s"]:
        rows = rows_of("jsonl", KEPT, *CLOCK, *selection)
        stacks = collections.Counter()
        for row in rows:
            stacks[";".join(name.replace(";", ":") for name in [row["comm"], *(row["stack"] or [])])] += row["samples"]
        expected = collections.Counter()
        for stack, samples in folded(KEPT, *CLOCK, *selection).items():
            expected[re.sub(r"_\[[ki]\]", "", stack)] += samples
        assert stacks == expected and len(rows) == expected.total() > 0
        assert sum(row["weight"] for row in rows) == answer("flame", KEPT, *CLOCK, *selection)["weight"]
        assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)


def test_both_formats_have_the_same_columns_and_values():
    text = ('a,"b 12/13 [003] 100.000250: 5000 cpu-clock:\n'
            '\tffffffff81000010 vfs_read ([kernel.kallsyms])\n\t10 f<a, "b">;c (/opt/shop)\n\n')
    arguments = ["-", "--start-time", "@1798200000.25"]
    values = [1798200000.25, 3, 12, 13, 'a,"b', 'a,"b', None, "kernel", "cpu-clock", 1, 5000, "vfs_read", "[kernel]"]
    [row] = rows_of("jsonl", *arguments, input=text)
    assert list(row.items()) == list(zip(COLUMNS, [*values, ['f<a, "b">;c', "vfs_read"]]))
    [row] = rows_of("csv", *arguments, input=text)
    assert list(row.items()) == list(zip(COLUMNS, ["1798200000.250000", *(str(value or "") for value in values[1:]),
                                                   'f<a, "b">:c;vfs_read']))


def test_what_a_row_does_not_know_is_empty_and_never_zero():
    for format_, unknown in ("csv", ""), ("jsonl", None):
        named, bare = rows_of(format_, "-", input="shop;main 7\nshop 2\n")
        assert [named[column] for column in ("time", "cpu", "pid", "tid", "cgroup", "module")] == [unknown] * 6
        assert (int(named["samples"]), bare["function"], bare["stack"]) == (7, unknown, unknown)


def test_an_empty_selection_is_still_a_file_of_its_format():
    def exported(format_):
        return corescope("export", "-", "--match", "absent", "--format", format_, "-o", "-", input="a;b 1\n").stdout

    assert (exported("csv"), exported("jsonl")) == (",".join(COLUMNS) + "\n", "")
    file = json.loads(exported("speedscope"))
    assert file["profiles"][file["activeProfileIndex"]]["samples"] == []


def test_the_first_mapping_of_a_pprof_is_the_main_program(tmp_path):
    def first_mapping(*samples):
        text = "".join(f"{task} [000] 100.00000{tick}: 1000 cpu-clock:\n{frames}\n"
                       for tick, (task, frames) in enumerate(samples))
        corescope("export", "-", "--format", "pprof", "-o", tmp_path / "out", input=text)
        return re.search(r"\nMappings\n1: \S+ (\S+)", run("go", "tool", "pprof", "-raw", tmp_path / "out").stdout)[1]

    need("go")
    kernel, libc = "\tffffffff81000010 vfs_read ([kernel.kallsyms])\n", "\t10 read (/lib/libc.so.6)\n"
    shop = ("shop 12/12", kernel + libc + "\t20 main (/opt/shop)\n\t30 start (/lib/libc.so.6)\n")
    assert first_mapping(("cron 5/5", "\t20 main (/bin/cron)\n"), *[("kworker 7/7", kernel)] * 3, shop,
                         shop) == "/opt/shop"
    assert first_mapping(("shop 12/12", kernel + libc)) == "shop"
