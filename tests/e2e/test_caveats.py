"""Every answer says when its selection holds degraded time, and only then."""

import gzip
import json
import struct

import jsonschema
import pytest

import format_reader
from driving import PROGRAMS, answer, between, corescope
from test_mcp import META, Piped, request
from test_top import pane  # noqa: F401 (a fixture)

SAID = "frame pointers only"
CAUSES = ["frame_pointers", "lower_rate"]


def causes(result):
    assert isinstance(result["has_loss"], bool)
    return [entry["cause"] for entry in result["degraded"]]


def check_commands(rec, folder, selection, expected):
    """Returns the height of the heatmap's picture, which has a line for each caveat."""
    def check(text):
        assert (SAID in text) == ("rate was lowered" in text) == bool(expected), text[-2000:]

    def written(name, *command):
        check(corescope(*command, rec, *selection, "-o", folder / name).stderr)
        return (folder / name).read_bytes()

    for command in "flame", "heatmap", "spikes", "explain", "replay", "stat":
        check(corescope(command, rec, *selection).stderr)
        assert causes(answer(command, rec, *selection)) == expected, command
    check(corescope("replay", rec, *selection, "--speed", 1000).stderr)
    check(corescope("stat", rec, *selection, "--csv").stderr)
    written("a.folded", "flame")
    check(written("a.svg", "flame").decode())
    check(written("a.txt", "flame").decode())
    for name in "speedscope", "perfetto", "perf-script":
        check(written(name, "export", "--format", name).decode())
    check(gzip.decompress(written("pprof", "export", "--format", "pprof")).decode("latin-1"))
    written("part.cseg", "extract")
    check(corescope("info", folder / "part.cseg").stdout)
    assert causes(answer("flame", folder / "part.cseg")) == expected
    return struct.unpack(">I", written("a.png", "heatmap")[20:24])[0]


def check_diff(rec, folder, whole, reduced):
    def sides(*arguments):
        result = answer("diff", rec, *arguments)
        assert causes(result) == causes(result["after"])
        return causes(result["before"]), causes(result["after"])

    def as_base(selection):
        return [word.replace("--", "--base-") for word in selection]

    assert sides(*reduced, *as_base(whole)) == ([], CAUSES)
    assert sides(*whole, *as_base(reduced)) == sides(*whole) == (CAUSES, [])
    assert sides(*whole, *as_base(whole)) == ([], [])
    warnings = corescope("diff", rec, *whole, "-o", folder / "diff.svg").stderr
    for text in warnings, (folder / "diff.svg").read_text():
        assert SAID in text and "before: for " in text and "after: for " not in text


def check_mcp(server, selection, expected):
    tools = server.ask(request("tools/list", _meta=META))["result"]["tools"]
    selecting = [tool for tool in tools if "from" in tool["inputSchema"]["properties"]]
    assert len(selecting) >= 18
    for tool in selecting:
        result = server.result(tool["name"], **{"from": selection[1], "to": selection[3]})
        jsonschema.validate(result, tool["outputSchema"])
        assert causes(result) == expected and "degraded" in tool["outputSchema"]["required"]
        assert any(SAID in note and not note.startswith("before:") for note in result["notes"]) == bool(expected)


def check_extract(rec, path, info):
    """One that starts in reduced time, against the original and as the second reader sees it."""
    selection = between(info["segments"][1]["start"] + 0.5, info["end"] - 0.1)
    corescope("extract", rec, *selection, "-o", path)
    original = answer("flame", rec, *selection)["degraded"]
    assert answer("flame", path)["degraded"] == [pytest.approx(entry, abs=1e-3) for entry in original]
    segment = format_reader.Segment(path)
    assert b"reduced" not in segment.facts
    assert {(cpu, cause) for cpu, cause, *_ in segment.degraded} >= {
        (cpu, cause) for cpu in info["cpus"] for cause in (0, 1)}


def test_every_front_tells_of_reduced_time_and_not_of_the_time_before(rec, start, pane, tmp_path):  # noqa: F811
    corescope("record", "-o", rec, "-F", 999, "--max-overhead", 0.0001, "--", PROGRAMS / "spin-old", 9000)
    info = answer("info", rec)
    first, second, third = info["segments"][:3]
    whole = between(first["start"] + 0.5, first["end"] - 0.5)
    reduced = between(third["start"] - 1, third["start"] + 0.5)

    assert "Degraded" in corescope("info", rec).stdout
    for cause, segment in zip(CAUSES, (second, third)):
        stretches = [entry for entry in info["degraded"] if entry["cause"] == cause]
        assert {entry["cpu"] for entry in stretches} == set(info["cpus"])
        assert min(entry["start"] for entry in stretches) == segment["start"]
    assert [(entry["seconds"], entry["samples"]) for entry in answer("flame", rec, *reduced)["degraded"]] == [
        (pytest.approx(1.5, abs=0.05), None), (pytest.approx(0.5, abs=0.05), None)]

    assert check_commands(rec, tmp_path, whole, []) < check_commands(rec, tmp_path, reduced, CAUSES)
    check_diff(rec, tmp_path, whole, reduced)
    check_extract(rec, tmp_path / "late.cseg", info)
    server = Piped(start, rec)
    check_mcp(server, whole, [])
    check_mcp(server, reduced, CAUSES)

    for path, expected in (rec / first["file"], []), (rec, CAUSES):
        assert (SAID in corescope("top", path, "-n", 1).stdout) == bool(expected)
        assert causes(json.loads(corescope("top", path, "-n", 1, "--json").stdout)) == expected
    pane.top(rec)
    pane.shows(SAID)
