"""What we hand to other tools, and `extract` and `symbolize`."""

import collections
import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import tarfile
import threading

import jsonschema
import pytest

from driving import (CORESCOPE, FAST, PROGRAMS, ROOT, answer, corescope, count, folded, need, perf_record, refusal, run,
                     share)

KEPT = ROOT / "tests/recordings/v1"
CLOCK = ["--event", "cpu-clock"]
INLINED = r"main;shop::bake;shop::blend_\[i\];shop::stir_\[i\]"


def export(tmp_path, format_, *selection, recording=KEPT):
    corescope("export", recording, *CLOCK, *selection, "--format", format_, "-o", tmp_path / format_)
    return tmp_path / format_


def weights_by_leaf(*selection):
    return {(function["name"], function["self"]["weight"])
            for function in answer("flame", KEPT, *CLOCK, *selection)["functions"] if function["self"]["samples"]}


def pprof(path, *options):
    need("go")
    return run("go", "tool", "pprof", "-nodefraction=0", *options, path).stdout


def test_pprof_reads_ours_with_its_labels(tmp_path):
    path = export(tmp_path, "pprof")
    for label, selection in ("cpu=^0$", ["--cpu", 0]), ("thread=renamed", ["--comm", "renamed"]), (
            "cgroup=shop", ["--cgroup", "shop.service"]):
        rows = re.findall(r"^ *(\d+)ns(?: +\S+){4} +(.*)$", pprof(path, "-top", "-unit=ns", f"-tagfocus={label}"),
                          re.MULTILINE)
        found = {(name, int(weight)) for weight, name in rows if name != "[no stack]"}
        assert found and found == weights_by_leaf(*selection)


def test_speedscope_has_every_weight_merged_and_again_by_thread(tmp_path):
    file = json.loads(export(tmp_path, "speedscope", "--cpu", 1).read_text())
    for profiles in file["profiles"][:1], file["profiles"][1:]:
        leaves = collections.Counter()
        for profile in profiles:
            assert profile["endValue"] == sum(profile["weights"]) and len(profile["weights"]) == len(profile["samples"])
            for stack, weight in zip(profile["samples"], profile["weights"]):
                leaves[file["shared"]["frames"][stack[-1]]["name"] if stack else "[no stack]"] += weight
        del leaves["[no stack]"]
        assert set(leaves.items()) == weights_by_leaf("--cpu", 1)


def test_speedscope_agrees_with_its_own_schema(tmp_path):
    need("npm")
    if subprocess.run(["npm", "pack", "--silent", "--fetch-retries=0", "speedscope@1.25.0"], cwd=tmp_path).returncode:
        pytest.skip("npm cannot fetch speedscope")
    with tarfile.open(tmp_path / "speedscope-1.25.0.tgz") as package:
        schema = json.load(package.extractfile("package/dist/release/file-format-schema.json"))
    jsonschema.validate(json.loads(export(tmp_path, "speedscope").read_text()), schema)


def test_perf_script_text_comes_back_as_the_same_recording(tmp_path):
    path = export(tmp_path, "perf-script", "--idle")
    for selection in [], ["--cpu", 1, "--at", f"@{answer('info', KEPT)['start'] + 2}"], ["--kind", "softirq"]:
        again = {re.sub(r";\[no stack\]$", "", stack): samples for stack, samples in folded(path, *selection).items()}
        assert again == folded(KEPT, *CLOCK, *selection)
    # FlameScope needs a time and an event on a sample's line, and a file on every frame's.
    line = r"#.*|\S.* \d+\.\d{6}: +\d+ cpu-clock: |\t *[0-9a-f]+ .+ \(.+\)|"
    assert all(re.fullmatch(line, text) for text in path.read_text().splitlines())


def test_an_extract_goes_through_a_pipe_with_all_events(tmp_path, start):
    selection = ["--cpu", "0-1", "--from", "+1s", "--to", "+8s"]
    sender = start(CORESCOPE, "extract", KEPT, *selection, "-o", "-", stdout=subprocess.PIPE)
    corescope("import", "-", "-o", tmp_path / "copy", stdin=sender.stdout)
    for event in "cpu-clock", "page-faults":
        everything = ["--idle", "--event", event]
        assert folded(tmp_path / "copy", *everything) == folded(KEPT, *selection, *everything)
    assert answer("info", tmp_path / "copy")["bytes"] < answer("info", KEPT)["bytes"]


def test_a_failed_export_leaves_the_old_file_and_the_input(tmp_path):
    recording = shutil.copytree(KEPT, tmp_path / "rec")
    segment = next(recording.glob("*.cseg"))
    assert "being read" in refusal("extract", recording, "-o", segment)[0]
    (tmp_path / "out").write_text("last week's")
    run("sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "sh", CORESCOPE, "export", KEPT, "--format", "perf-script",
        "-o", tmp_path / "out", status=1)
    assert (tmp_path / "out").read_text() == "last week's" and len(list(tmp_path.iterdir())) == 2
    assert "pprof" in refusal("export", KEPT, "--format", "xml", "-o", "-", status=2)[1]


def record_stripped(rec, tmp_path):
    run("strip", "-o", tmp_path / "shop", PROGRAMS / "inlined")
    corescope("record", "-o", rec, *FAST, "--", tmp_path / "shop")
    (tmp_path / "shop").unlink()
    assert not count(folded(rec), "bake")


def test_symbolize_adds_inlined_frames_and_hot_lines_and_changes_no_segment(rec, tmp_path):
    corescope("record", "-o", rec, *FAST, "--", PROGRAMS / "inlined")
    before = {path: path.read_bytes() for path in rec.iterdir()}
    assert answer("symbolize", rec)["with_lines"] > 0
    assert all(path.read_bytes() == content for path, content in before.items())
    assert share(folded(rec), INLINED) > 0.9
    source = (ROOT / "tests/programs/inlined.cpp").read_text()
    number = source[:source.index("The hot line")].count("\n") + 1
    hottest = answer("flame", rec)["lines"][0]
    assert (hottest["function"], hottest["line"]) == ("shop::stir", number) and hottest["file"].endswith("inlined.cpp")
    assert f"inlined.cpp:{number}" in corescope("flame", rec).stdout
    assert re.search(rf"shop::stir \S*inlined.cpp:{number} \(inline\)",
                     pprof(export(tmp_path, "pprof", recording=rec), "-top", "-lines"))


def test_symbolize_takes_only_the_same_build_from_symfs(rec, tmp_path):
    record_stripped(rec, tmp_path)
    (tmp_path / "symfs").mkdir()
    shutil.copy(PROGRAMS / "spin-old", tmp_path / "symfs/shop")
    assert str(tmp_path / "shop") in answer("symbolize", rec, "--symfs", tmp_path / "symfs")["files_without_lines"]
    shutil.copy(PROGRAMS / "inlined", tmp_path / "symfs/shop")
    assert answer("symbolize", rec, "--symfs", tmp_path / "symfs")["newly_named"] > 0
    corescope("symbolize", rec)
    assert share(folded(rec), INLINED) > 0.9


def test_symbolize_asks_a_debuginfod_only_when_told_to(rec, tmp_path):
    record_stripped(rec, tmp_path)
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", PROGRAMS / "inlined").stdout)[1]
    served = tmp_path / "served/buildid" / build_id
    served.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", PROGRAMS / "inlined", served / "debuginfo")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        environment = {**os.environ, "DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
                       "no_proxy": "127.0.0.1"}
        corescope("symbolize", rec, env=environment)
        assert not count(folded(rec), "bake") and not (tmp_path / "cache").exists()
        corescope("symbolize", rec, "--debuginfod", url, env=environment)
        server.shutdown()
    assert share(folded(rec), INLINED) > 0.9


def test_an_import_without_its_binary_is_named_later(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    program = shutil.copy(PROGRAMS / "inlined", tmp_path / "shop")
    data = perf_record(tmp_path / "perf.data", program)
    (tmp_path / "symfs").mkdir()
    program.rename(tmp_path / "symfs/shop")
    assert "import" in refusal("symbolize", data)[1]
    corescope("import", data, "-o", tmp_path / "rec")
    corescope("symbolize", tmp_path / "rec", "--symfs", tmp_path / "symfs")
    assert share(folded(tmp_path / "rec"), r"shop::bake;shop::blend_\[i\];shop::stir_\[i\]") > 0.9
