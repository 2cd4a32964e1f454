"""A folder with a recording for each host."""

import json
import shutil
import subprocess
import time

import jsonschema
import pytest

from driving import BUNDLED, CORESCOPE, WITH_WAITS, answer, corescope, count, folded, refusal
from fleets import START, at, stage_fleet, stage_segment


@pytest.fixture
def fleet(tmp_path):
    return stage_fleet(tmp_path / "fleet")


def test_spikes_say_which_hosts_and_whether_it_was_one_stack(fleet):
    found = answer("spikes", fleet, "--at", at(25))
    notable = [spike for spike in found["spikes"] if spike["notable"]]
    assert sorted(spike["host"] for spike in notable) == ["web-2", "web-3"]
    (key,) = {spike["stack_key"] for spike in notable}
    assert {name: found["stacks"][0][name] for name in ("stack_key", "hosts", "function")} == {
        "stack_key": key, "hosts": 2, "function": "rebuild_index"}
    assert notable[0]["stack"] == ["main", "serve", "rebuild_index", "sort_keys"]
    # The host has the same key, in another process.
    assert answer("spikes", fleet / "web-2")["spikes"][0]["stack_key"] == key

    stage_segment(fleet / "web-1", -3600, spike=-3590)
    (ever,) = answer("spikes", fleet, "--stack", key)["stacks"]
    assert (ever["hosts"], ever["first"]) == (3, pytest.approx(START - 3590, abs=0.1))
    for choice in ["--match", "flush_c"], ["--label", "version=2", "--hide", "compress|parse|render"]:
        assert {spike["host"] for spike in answer("spikes", fleet, *choice)["spikes"]} == {"web-6"}
    assert answer("spikes", fleet, "--comm", "nobody")["total"] == 0
    assert "--pid" in refusal("spikes", fleet, "--pid", 100, status=2)[0]


def test_the_flame_graph_is_the_sum_of_the_hosts(fleet):
    for choice in [], ["--at", at(25)], ["--cpu", 1, "--match", "rebuild|flush"]:
        expected = {}
        for host in fleet.iterdir():
            for stack, samples in folded(host, *choice).items():
                expected[stack] = expected.get(stack, 0) + samples
        assert folded(fleet, *choice) == expected and count(expected) > 100
    assert folded(fleet, "--host", "web-2", "--cpu", 1, "--at", at(25)) == {
        "shop;main;serve;rebuild_index;sort_keys": 100}
    flame = answer("flame", fleet, "--label", "version=2")
    assert {row["host"] for row in flame["threads"]} == {row["host"] for row in flame["hosts"]} == {"web-5", "web-6"}


def test_diff_compares_a_host_with_its_peers_and_the_values_of_a_label(fleet):
    for choice in ["--label", "version=2"], ["--label", "version=2", "--base-label", "version=1"]:
        difference = answer("diff", fleet, *choice)
        first = difference["functions"][0]
        assert (first["function"], first["before"], first["significant"]) == ("compress", 0, True)
        assert first["after"] == pytest.approx(200, rel=0.1)
        assert (difference["before"]["hosts_selected"], difference["after"]["hosts_selected"]) == (4, 2)
    assert answer("diff", fleet, "--host", "web-5")["functions"][0]["function"] == "compress"
    alike = answer("diff", fleet, "--host", "web-1", "--base-host", "web-4")
    assert not any(row["significant"] for row in alike["functions"])
    assert answer("diff", fleet, "--host", "web-1", "--base-label", "version=1")["before"]["hosts_selected"] == 3
    second = ["--cpu", 1, "--at", at(25)]
    assert answer("diff", fleet, "--host", "web-2", *second) == answer("diff", fleet / "web-2", *second)
    assert "say what to compare" in refusal("diff", fleet, status=2)[0]
    assert "no other hosts" in refusal("diff", fleet, "--label", "role=web")[0]


def test_explain_and_report_go_to_the_host(fleet, tmp_path):
    explained = answer("explain", fleet, "--from", at(20))
    assert explained["host"] == explained["cause"]["host"] and explained["host"] in ("web-2", "web-3")
    assert (explained["cause"]["function"], explained["fleet"]["meanwhile"]["hosts"]) == ("rebuild_index", 2)
    assert answer("explain", fleet, "--host", "web-2,web-4")["fleet"]["meanwhile"]["hosts"] == 2
    calm = answer("explain", fleet, "--host", "web-1,web-4")
    assert (calm["cause"], calm["host"]) == (None, None) and "2 hosts" in calm["summary"]
    assert "no host has anything after" in corescope("explain", fleet, "--from", "-5s").stderr
    corescope("report", fleet, "--from", at(20), "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "spiked on 2 of 6 hosts" in page and "no host has anything after" in page
    assert "--host" in refusal("replay", fleet)[1]
    assert answer("info", fleet, "--host", "web-4")["samples"] == 8000
    assert "is one recording" in refusal("flame", fleet / "web-1", "--host", "web-1", status=2)[0]


def test_a_host_that_is_missing_late_or_ahead_is_never_idle(tmp_path):
    fleet = tmp_path / "fleet"
    for start in 0, 3600:
        stage_segment(fleet / "whole", start)
    stage_segment(fleet / "late", 0)
    stage_segment(fleet / "ahead", int(time.time()) - START + 7200)
    (fleet / "silent").mkdir()
    (fleet / "garbled").mkdir()
    (fleet / "garbled/20261225T140300Z-000001.cseg").write_bytes(b"not a segment" * 10)
    hosts = {row["host"]: row for row in answer("hosts", fleet)["hosts"]}
    assert {name: row["state"] for name, row in hosts.items()} == {
        "whole": "partial", "late": "late", "ahead": "wrong_clock", "silent": "missing", "garbled": "missing"}
    assert hosts["ahead"]["clock_error_seconds"] == pytest.approx(7220, abs=60)
    assert (hosts["silent"]["hottest_percent"], hosts["silent"]["notable_spikes"]) == (None, None)
    assert "cseg" in hosts["garbled"]["problem"] and hosts["garbled"]["never_sent"] is None
    for command in "spikes", "flame", "explain":
        result = corescope(command, fleet, "--at", at(3605), "--host", "whole,late,ahead,gone", "--json")
        keys = json.loads(result.stdout)
        assert keys.get("fleet", keys)["incomplete_hosts"] == [
            {"host": "ahead", "state": "wrong_clock"}, {"host": "gone", "state": "missing"},
            {"host": "late", "state": "missing"}]
        assert "nothing is known of 2 hosts" in result.stderr and "ahead" in result.stderr


def test_digests_are_a_cache(fleet, tmp_path):
    def answers(folder):
        return [answer(command, folder) for command in ("spikes", "flame")]

    first = answers(fleet)
    digests = sorted(fleet.glob("*/*.digest"))
    assert len(digests) == 12
    # A copy, as rsync makes it, uses the digests that came along.
    copy = shutil.copytree(fleet, tmp_path / "copy")
    written = {path: path.stat().st_ino for path in copy.glob("*/*.digest")}
    assert answers(copy) == first and written == {path: path.stat().st_ino for path in written}
    whole = digests[3].read_bytes()
    for damaged in whole[:50], whole[:-30], whole[:400] + bytes(200) + whole[600:], b"":
        digests[3].write_bytes(damaged)
        assert answers(fleet) == first
    segment = next(fleet.glob("web-2/*2.cseg"))
    shutil.copy(segment, segment.with_name("kept.cseg"))
    assert answers(fleet)[1] == first[1]


def test_a_folder_as_people_fill_it(tmp_path):
    fleet = tmp_path / "fleet"
    shutil.copytree(BUNDLED, fleet / "a/corescope")
    shutil.copytree(WITH_WAITS, fleet / "b")
    (fleet / "README").write_text("hosts of the shop")
    (fleet / "b/labels").write_bytes(b"\xef\xbb\xbf# by hand\r\n zone = \"eu west\"\r\n\r\nrole=db")
    hosts = {row["host"]: row for row in answer("hosts", f"{fleet}/")["hosts"]}
    assert set(hosts) == {"a", "b"} and hosts["b"]["labels"].items() >= {("zone", "eu west"), ("role", "db")}
    assert folded(fleet, "--state", "waiting") == folded(WITH_WAITS, "--state", "waiting")
    (fleet / "b/labels").write_text("zone=a\nzone=b\n")
    assert "two values for zone" in corescope("hosts", fleet).stderr
    assert answer("spikes", fleet, "--label", "role=db")["incomplete_hosts"] == [{"host": "b", "state": "missing"}]
    assert "KEY=VALUE" in refusal("hosts", fleet, "--label", "zone", status=2)[1]
    assert "no fleet" in refusal("hosts", BUNDLED)[0]


def test_a_model_asks_the_fleet(fleet):
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    calls = [("hosts", {}), ("spikes", {"at": at(25)}), ("explain", {}), ("hot_stacks", {"label": "version=2"}),
             ("diff", {"label": "version=2"}), ("replay", {"host": "web-2", "cpu": 1, "at": at(25)}), ("replay", {})]
    requests = [("tools/list", {})] + [("tools/call", {"name": name, "arguments": given}) for name, given in calls]
    server = subprocess.Popen([CORESCOPE, "mcp", fleet], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    results = []
    for number, (method, given) in enumerate(requests):
        print(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": {**given, "_meta": meta}}),
              file=server.stdin, flush=True)
        results.append(json.loads(server.stdout.readline())["result"])
    server.communicate(timeout=60)
    schemas = {tool["name"]: tool["outputSchema"] for tool in results.pop(0)["tools"]}
    assert results[-1]["isError"] and "`host`" in results.pop()["content"][0]["text"]
    hosts, spikes, explained, stacks, difference, replay = (result["structuredContent"] for result in results)
    for (name, _), result in zip(calls, results):
        jsonschema.validate(result["structuredContent"], schemas[name])
    assert len(hosts["hosts"]) == 6 and spikes["stacks"][0]["hosts"] == 2 and len(stacks["hosts"]) == 2
    assert f'"host":"{explained["host"]}"' in explained["cause"]["next"]
    assert difference["functions"][0]["function"] == "compress" and replay["turns"]
