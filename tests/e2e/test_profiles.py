"""pprof files and V8's .cpuprofile: fresh ones with their own tools as the judges, and staged ones."""

import collections
import gzip
import json
import re
import resource

import pytest

from driving import ROOT, SANITIZED, answer, corescope, count, folded, need, refusal, run
from staged_files import IDLE, LOAD, NODES, cpu_profile_bytes, field, message, node, pprof_bytes

KEPT = ROOT / "tests/recordings/v1"
NOON = 1_798_200_000
MS = 1_000_000
GO_PROGRAM = """package main

import ("os"; "runtime"; "runtime/pprof"; "time")

func stir(seed uint64) uint64 { return seed*seed%1000003 + seed/7%13 }

//go:noinline
func bake(seed uint64) uint64 {
    for n := 0; n < 100000; n++ { seed = stir(seed) + uint64(n) }
    return seed
}

func main() {
    runtime.SetBlockProfileRate(1)
    cpu, _ := os.Create("cpu")
    pprof.StartCPUProfile(cpu)
    for start, seed := time.Now(), uint64(1); time.Since(start) < time.Second; { seed = bake(seed) }
    pprof.StopCPUProfile()
    for _, name := range []string{"heap", "goroutine", "block", "mutex"} {
        file, _ := os.Create(name)
        pprof.Lookup(name).WriteTo(file, 0)
    }
}
"""


@pytest.fixture
def saved(tmp_path):
    """Writes bytes to a file whose name gives no hint of their format."""
    def save(content, name="input"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


def warnings_of(path):
    return "\n".join(answer("info", path)["warnings"])


def limit_memory():
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


def cause(path):
    return refusal("info", path, preexec_fn=limit_memory)[0]


def test_a_go_profile_has_the_stacks_and_the_time_that_pprof_prints(tmp_path, saved):
    need("go")
    (tmp_path / "shop.go").write_text(GO_PROGRAM)
    run("go", "run", "shop.go", cwd=tmp_path)
    rows, locations = run("go", "tool", "pprof", "-raw", tmp_path / "cpu").stdout.split("\nLocations\n")
    names = {number: re.findall(r"(\S+) \S+:\d+(?::\d+)? s=", lines) for number, lines in re.findall(
        r"^ *(\d+): 0x\w+ M=\d+ (.*(?:\n {10,}.*)*)", locations, re.MULTILINE)}
    theirs, weight = collections.Counter(), 0
    for samples, nanoseconds, stack in re.findall(r"^ *(\d+) +(\d+): (.*)", rows, re.MULTILINE):
        frames = [name + "_[i]" * (at + 1 < len(names[number]))
                  for number in stack.split() for at, name in enumerate(names[number])]
        theirs[";".join(["shop", *reversed(frames)])] += int(samples)
        weight += int(nanoseconds)
    assert count(theirs, r"main\.main;main\.bake;main\.stir_\[i\]$") > 5
    for path in tmp_path / "cpu", saved(gzip.decompress((tmp_path / "cpu").read_bytes())):
        assert folded(path) == theirs and warnings_of(path) == ""
        profile = answer("flame", path)
        assert profile["weight"] == weight
        assert (profile["lines"][0]["function"], profile["lines"][0]["line"]) == ("main.stir", 5)
    for name, kind in ("heap", "inuse_space"), ("goroutine", "goroutine"), ("block", "delay"), ("mutex", "delay"):
        assert kind in cause(tmp_path / name) and "not of CPU time" in cause(tmp_path / name)


def test_our_pprof_export_comes_back_with_its_stacks_weights_and_labels(tmp_path):
    path = tmp_path / "ours"
    for event in "page-faults", "cpu-clock":
        corescope("export", KEPT, "--event", event, "--idle", "--format", "pprof", "-o", path)
        for selection in [], ["--idle"], ["--weights"], ["--cpu", 1]:
            assert folded(path, "--event", event, *selection) == folded(KEPT, "--event", event, *selection)
    for selection in ["--comm", "renamed"], ["--cgroup", "shop.service"], ["--kind", "kernel"]:
        assert folded(path, *selection) == folded(KEPT, "--event", "cpu-clock", *selection) != {}


def test_an_export_that_told_of_a_loss_still_tells_of_it(tmp_path):
    text = "shop 12 [003] 100.000000: 1 cycles:\n\t10 load (/shop)\n\n"
    text += "shop 12 [003] 100.500000: PERF_RECORD_LOST lost 7\n" + text.replace("100.", "101.")
    corescope("export", "-", "--format", "pprof", "-o", tmp_path / "ours", input=text)
    assert re.search("it says: .*7 .*lost", warnings_of(tmp_path / "ours"))


def test_a_pprof_with_only_a_start_and_a_duration_gets_no_invented_times(saved):
    path = saved(pprof_bytes([("main;load", [3, 30 * MS + 1])], start=NOON * 10**9, duration=1500 * MS, packed=False))
    info = answer("info", path)
    assert (info["samples"], info["lacks"]) == (3, ["cpu", "time"])
    assert (float(info["facts"]["profile_start"]), float(info["facts"]["profile_seconds"])) == (NOON, 1.5)
    assert folded(path, "--weights") == {"shop;main;load": 30 * MS + 1}
    assert "no heatmap" in refusal("heatmap", path)[0]


def test_the_labels_of_a_pprof_give_its_samples_times(saved):
    def staged(*labels):
        rows = [(name, [1, 10 * MS], label) for name, label in zip(["late", "early"], labels)]
        return saved(pprof_bytes(rows, start=NOON * 10**9, duration=5000 * MS))

    for key, value_of in (("end_timestamp_ns", lambda second: (NOON + second) * 10**9),
                          ("timestamp", lambda second: ((NOON + second) * 1000, "milliseconds")),
                          ("time", lambda second: str((NOON + second) * 10**9)),
                          ("time", lambda second: (second * 10**6, "microseconds"))):
        path = staged({key: value_of(3)}, {key: value_of(1)})
        assert answer("info", path)["start"] == NOON + 1
        assert folded(path, "--at", f"@{NOON + 3}") == {"shop;late": 1}
    path = staged({"timestamp_ns": NOON * 10**9}, {})
    assert "time" in answer("info", path)["lacks"] and "only 1 of its 2 samples have a time" in warnings_of(path)
    assert "time" in answer("info", staged({"time": 5}, {"time": 6}))["lacks"]


def test_only_the_cpu_time_of_a_pprof_is_taken_for_cpu_time(saved):
    def read(types, values, period=("cpu/nanoseconds", 10 * MS)):
        path = saved(pprof_bytes([("main", values)], types, period))
        profile = answer("flame", path)
        return answer("info", path)["events"][0]["name"], profile["samples"], profile["weight"]

    assert read(["cpu/milliseconds"], [30]) == read(["samples/count"], [3]) == ("cpu-clock", 3, 30 * MS)
    assert read(["samples/count"], [3], None) == ("samples", 3, 3)
    assert read(["cycles_sample/count", "cycles_event/count"], [3, 1000], None) == ("cycles", 3, 1000)
    mixed = saved(pprof_bytes([("run", [1, 20 * MS, 10 * MS]), ("sleep", [5, 50 * MS, 0])],
                              ["sample/count", "wall/nanoseconds", "cpu/nanoseconds"]))
    assert folded(mixed, "--weights") == {"shop;run": 10 * MS} and "wall are left out" in warnings_of(mixed)
    for types, period in ((["samples/count", "time/nanoseconds"], ("wallclock/nanoseconds", MS)),
                          (["samples/count"], ("wall/nanoseconds", MS)), (["samples/count"], ("space/bytes", 512)),
                          (["objects/count", "space/bytes"], None)):
        assert "not of CPU time" in cause(saved(pprof_bytes([("main", [1] * len(types))], types, period)))


def test_no_number_in_a_pprof_decides_the_work(saved):
    huge = saved(pprof_bytes([("main", [10**15, 10**18])]))
    assert folded(huge) == {"shop;main": 10**15} and "only their counts are kept" in warnings_of(huge)
    assert "2^60" in cause(saved(pprof_bytes([("main", [2**62, 1])])))
    assert "2^60" in cause(saved(pprof_bytes([("main", [2**60, 1])] * 17)))
    assert "negative" in cause(saved(pprof_bytes([("main", [-1, -10 * MS])])))
    assert "CPU 9000" in cause(saved(pprof_bytes([("main", [1, 1], {"cpu": 9000})])))
    assert "more frames than the limit" in cause(saved(pprof_bytes([("f;" * 100_000 + "f", [1, 1])])))
    assert "repeat past the limit" in cause(saved(gzip.compress(
        pprof_bytes([("main", [1, 1], {"thread": "t" * 2**20})] * 1000))))


def test_a_pprof_of_more_samples_than_a_segment_keeps_its_sums(saved):
    path = saved(pprof_bytes([("main;a", [200_000, 7 * 10**9 + 3]), ("main;b", [100_000, 10**9])]))
    assert folded(path) == {"shop;main;a": 200_000, "shop;main;b": 100_000}
    assert folded(path, "--weights") == {"shop;main;a": 7 * 10**9 + 3, "shop;main;b": 10**9}


def test_a_damaged_pprof_gives_what_is_whole_or_a_refusal(saved):
    whole = pprof_bytes([("main;load", [3, 30 * MS])])
    for kept in range(8, len(whole), 7):
        assert "cut or damaged" in cause(saved(whole[:kept]))
    path = saved(whole + field(2, message(1, 1))[:-1])
    assert folded(path) == {"shop;main;load": 3} and "cut or damaged" in warnings_of(path)
    assert "location is missing" in cause(saved(whole + field(2, message(99, 1) + field(2, 1))))
    assert "cannot be decoded" in cause(saved(whole + field(5, message(b"text for an id"))))
    nameless = saved(whole + field(4, message(9, 1, 0x1234)) + field(2, message(9, 2) + field(2, 1)))
    assert folded(nameless)["shop;[shop]"] == 2 and "no name for 1 of 3 locations" in warnings_of(nameless)


def test_a_profile_that_unpacks_without_end_is_refused(saved):
    for start, filling in (pprof_bytes([("main", [1, 1])]), field(6, b"")), (cpu_profile_bytes([LOAD]), b"  "):
        assert "unpacks to more" in cause(saved(gzip.compress(start) + gzip.compress(filling * 2**22) * 256))


def test_a_node_profile_has_every_sample_at_its_time(tmp_path):
    need("node")
    run("node", "--cpu-prof", "--cpu-prof-name=profile", ROOT / "tests/programs/runtimes/hot.js", 0.5, cwd=tmp_path)
    path = tmp_path / "profile"
    written = json.loads(path.read_text())
    names = {entry["id"]: entry["callFrame"]["functionName"] for entry in written["nodes"]}
    theirs = collections.Counter(names[sample] for sample in written["samples"])
    stacks = folded(path, "--idle")
    assert count(stacks) == theirs.total() and count(folded(path)) == theirs.total() - theirs["(idle)"]
    assert count(stacks, ";hotLeaf$") == theirs["hotLeaf"] > 5 and count(stacks, r"\(anonymous\) hot\.js:1;hotCaller")
    info = answer("info", path)
    assert info["lacks"] == ["cpu"] and not info["wall_clock"]
    assert info["start"] == pytest.approx((written["startTime"] + written["timeDeltas"][0]) / 1e6, abs=2e-3)
    assert info["end"] == pytest.approx((written["startTime"] + sum(written["timeDeltas"])) / 1e6, abs=2e-3)


def test_idle_samples_of_a_cpuprofile_are_no_work(saved):
    path = saved(cpu_profile_bytes([LOAD] * 1000 + [IDLE] * 1000 + [LOAD, IDLE] * 500, [0] + [1000] * 2999))
    assert folded(path) == {"JavaScript;main;load": 1500}
    assert folded(path, "--kind", "idle") == {"JavaScript;(idle)": 1500}
    assert answer("flame", path)["weight"] == 1500 * MS
    assert answer("heatmap", path, "--step", "1s")["rows"][0]["share"] == pytest.approx([1, 0, 0.5], abs=0.01)


def test_every_layout_of_a_cpuprofile_gives_the_same_stacks(saved):
    plain = cpu_profile_bytes([LOAD, LOAD, 2])
    by_parent = [node(LOAD, "load", parent=2), node(2, "main", parent=1), node(1, "(root)")]
    for content in (gzip.compress(plain), b"\xef\xbb\xbf" + plain, b'{"profile": ' + plain + b"}",
                    json.dumps(dict(reversed(json.loads(plain).items())), indent=1).encode(),
                    cpu_profile_bytes([LOAD, LOAD, 2], nodes=by_parent)):
        path = saved(content)
        assert folded(path) == {"JavaScript;main;load": 2, "JavaScript;main": 1} and warnings_of(path) == ""
        assert answer("info", path)["start"] == 100.001
    assert answer("info", saved(cpu_profile_bytes([LOAD], [0], start=NOON * 10**6)))["wall_clock"]
    hits = saved(json.dumps({"nodes": [node(1, "(root)", 2), node(2, "main", hitCount=10**12)]}).encode())
    assert folded(hits) == {"JavaScript;main": 10**12} and "time" in answer("info", hits)["lacks"]
    for other in {"traceEvents": [{"args": json.loads(plain)}]}, {"snapshot": {}, "nodes": [1, 2]}, {"head": NODES[0]}:
        assert "it is JSON" in cause(saved(json.dumps(other).encode()))


def test_a_wild_step_of_a_cpuprofile_moves_nothing_far(saved):
    for wild in 10**14, -10**14, 60 * 10**6, 1e300, None:
        path = saved(cpu_profile_bytes([LOAD] * 5, [1000, 1000, wild, 1000, 1000]))
        assert answer("info", path)["end"] == pytest.approx(100.005, abs=1e-5)
        assert answer("flame", path)["weight"] == 5 * MS and "1 impossible step" in warnings_of(path)
    back = saved(cpu_profile_bytes([2, LOAD, IDLE, IDLE], [1000, -400, 1000, 1000]))
    assert folded(back, "--weights") == {"JavaScript;main;load": 400_000, "JavaScript;main": 600_000}
    assert warnings_of(back) == ""


def test_time_with_no_samples_in_a_cpuprofile_is_unknown(saved):
    path = saved(cpu_profile_bytes([LOAD] * 2000, [0] + [1000] * 999 + [2_001_000] + [1000] * 999, endTime=104_000_000))
    assert answer("heatmap", path, "--step", "1s")["rows"][0]["share"] == [1, None, None, 1]
    assert answer("flame", path)["weight"] == 2000 * MS and "unknown" in corescope("flame", path).stderr


def test_nodes_that_are_no_tree_or_too_deep_are_refused(saved):
    def chain(depth):
        return [node(number, "f", number + 1) for number in range(1, depth + 1)]

    for nodes, fault in (([node(1, "a", 2), node(2, "b", 1)], "cycle"), ([node(1, "a", 1)], "cycle"),
                         ([node(1, "a", 2), node(2, "b"), node(3, "c", 2)], "two callers"),
                         ([node(1, "a"), node(1, "b")], "no id of its own")):
        assert fault in cause(saved(cpu_profile_bytes([1], nodes=nodes)))
    assert folded(saved(cpu_profile_bytes([5000], nodes=chain(5000)))) == {"JavaScript" + ";f" * 5000: 1}
    assert "more frames than the limit" in cause(saved(cpu_profile_bytes([100_001], nodes=chain(100_001))))
    every_level = cpu_profile_bytes(list(range(1, 20_001)), nodes=chain(20_000))
    assert "repeat past the limit" in cause(saved(gzip.compress(every_level)))


def test_a_damaged_cpuprofile_says_what_it_lost(saved):
    stray = saved(cpu_profile_bytes([LOAD, 99]))
    assert folded(stray) == {"JavaScript;main;load": 1, "JavaScript;[truncated]": 1}
    assert "the stack of 1 sample is missing" in warnings_of(stray)
    cut = saved(cpu_profile_bytes([LOAD] * 3)[:-4])
    assert folded(cut) == {"JavaScript;main;load": 3} and "time" in answer("info", cut)["lacks"]
    assert "cut or damaged" in warnings_of(cut) and "2 times for 3 samples" in warnings_of(cut)


def test_profiles_go_through_import_and_the_other_commands(tmp_path, saved):
    timed = [("main;load", [1, MS], {"timestamp_ns": NOON * 10**9 + tick * MS}) for tick in range(2000)]
    for name, content in ("v8", cpu_profile_bytes([LOAD] * 2000)), ("go", pprof_bytes(timed)):
        (tmp_path / name).mkdir()
        path = saved(content, f"{name}/input")
        corescope("import", path, "-o", tmp_path / f"{name}-rec")
        assert folded(tmp_path / f"{name}-rec") == folded(tmp_path / name) == folded(path)
        assert count(folded(path, "--from", "+0.5s", "--to", "+1s")) == 500
        with path.open() as file:
            assert json.loads(corescope("info", "-", "--json", stdin=file).stdout)["samples"] == 2000
        corescope("extract", path, "-o", tmp_path / "extract.cseg")
        assert folded(tmp_path / "extract.cseg") == folded(path)
        for format_ in "pprof", "perf-script":
            corescope("export", path, "--format", format_, "-o", tmp_path / format_)
            assert folded(tmp_path / format_) == folded(path)


def test_steps_that_stretch_on_a_busy_host_are_still_work(saved):
    path = saved(cpu_profile_bytes([IDLE] * 2000 + [LOAD] * 250 + [IDLE] * 2000,
                                   [0] + [1000] * 2000 + [4000] * 250 + [1000] * 1999))
    assert answer("heatmap", path, "--step", "1s")["all"]["share"][1:4] == pytest.approx([0, 1, 0], abs=0.02)
    assert answer("stat", path, "--top", 1)["rows"][0]["busy"] == pytest.approx(100, abs=2)
    assert answer("spikes", path)["spikes"][0]["pattern"] in ("burst", "saturated")
    assert {turn["state"] for turn in answer("replay", path, "--from", "+2.1s", "--to", "+2.9s")["turns"]} == {"run"}


def test_profiles_that_state_their_length_are_compared_in_cpu_time(saved):
    before, after = (saved(pprof_bytes([("main", [count, count * 10 * MS])], duration=2000 * MS), f"{count}.pb")
                     for count in (40, 80))
    change = answer("diff", before, after)
    assert (change["unit"], change["before"]["total"], change["after"]["total"]) == ("ms/s", 200, 400)


def test_other_profiles_in_a_folder_are_left_out_by_name(saved, tmp_path):
    saved(pprof_bytes([("main", [3, 30 * MS])]), "cpu")
    saved(pprof_bytes([("main", [1, 1])], ["objects/count", "space/bytes"], None), "heap")
    text = saved(b"goroutine profile: total 1\n1 @ 0x42d796 0x45d9e5\n#\t0x45d9e4\tmain.main+0x24\t/m.go:8\n", "text")
    assert folded(tmp_path) == {"shop;main": 3} and "left out: heap, text" in warnings_of(tmp_path)
    assert "Go's profiles as text" in cause(text)


def test_a_damaged_pprof_in_a_folder_is_not_called_another_kind(saved, tmp_path):
    whole = pprof_bytes([("main", [3, 30 * MS])])
    saved(whole, "first")
    saved(whole[:len(whole) // 2], "second")
    assert "second" in cause(tmp_path) and "cut or damaged" in cause(tmp_path)
