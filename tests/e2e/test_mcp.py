"""The MCP server, under the official SDK and under clients that get it wrong."""

import base64
import http.client
import json
import re
import shutil
import socket
import subprocess

import jsonschema
import pytest

from driving import (BUNDLED, BURST, CORESCOPE, CPUS, ROOT, STOLEN, WITH_WAITS, answer, need, refusal, run, stop,
                     wait_until)

TOKEN = "a-token-for-these-tests"
STATELESS = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": STATELESS, "io.modelcontextprotocol/clientCapabilities": {}}


def request(method, number=1, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def call(name, number=1, **arguments):
    return request("tools/call", number, name=name, arguments=arguments, _meta=META)


def handshake(revision):
    return request("initialize", 0, protocolVersion=revision, capabilities={}, clientInfo={"name": "t", "version": "1"})


class Piped:
    def __init__(self, start, *arguments):
        self.process = start(CORESCOPE, "mcp", *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def send(self, message):
        self.process.stdin.write((message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\r\n")

    def ask(self, message):
        self.send(message)
        return self.reply()

    def reply(self):
        return json.loads(self.process.stdout.readline())

    def result(self, name, **arguments):
        result = self.ask(call(name, **arguments))["result"]
        assert not result["isError"], result
        return result["structuredContent"]


class Listening:
    def __init__(self, start, folder, *arguments):
        token = folder / "token"
        token.write_text(TOKEN + "\n")
        token.chmod(0o600)
        self.process = start(CORESCOPE, "mcp", *arguments, "--listen", "127.0.0.1:0", "--token-file", token,
                             stderr=subprocess.PIPE, text=True)
        self.url, port = re.search(r"(http://127.0.0.1:(\d+)/mcp)", self.process.stderr.readline()).groups()
        self.port = int(port)

    def send(self, message, method="POST", path="/mcp", **changed):
        fields = {"Authorization": f"Bearer {TOKEN}", "Content_Type": "application/json"}
        if isinstance(message, dict):
            if "_meta" in message["params"]:
                fields.update(MCP_Protocol_Version=STATELESS, Mcp_Method=message["method"],
                              Mcp_Name=message["params"].get("name"))
            message = json.dumps(message)
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, message, {name.replace("_", "-"): value
                                                   for name, value in {**fields, **changed}.items() if value})
        return connection

    def post(self, *arguments, **options):
        reply = self.send(*arguments, **options).getresponse()
        return reply.status, json.loads(reply.read() or "{}")

    def failure(self, *arguments, **options):
        status, reply = self.post(*arguments, **options)
        return status, reply["error"]["code"]


def test_the_official_sdk_calls_every_tool_and_finds_who_stole_the_core(start, tmp_path):
    need("npm", "node")
    if int(run("node", "-p", "parseInt(process.versions.node)").stdout) < 20:
        pytest.skip("the SDK needs Node 20")
    client = shutil.copytree(ROOT / "tests/e2e/mcp_client", tmp_path / "client")
    if subprocess.run(["npm", "install", "--silent", "--ignore-scripts", "--fetch-retries=0"], cwd=client).returncode:
        pytest.skip("npm cannot fetch the SDK")
    server = Listening(start, tmp_path, STOLEN)
    for era, revision in ("handshake", "2025-11-25"), ("stateless", STATELESS):
        for transport in [server.url, TOKEN], [CORESCOPE, "mcp", STOLEN]:
            seen = json.loads(run("node", "investigate.js", era, *transport, cwd=client).stdout)
            results = seen["results"]
            assert seen["revision"] == revision
            assert seen["tools"][0]["name"] == "capabilities" and len(results) == 21
            assert all(tool["annotations"]["readOnlyHint"] for tool in seen["tools"])
            assert results["capabilities"]["recording"]["sched"] == "1"
            assert any("has no waits" in note for note in results["waits"]["notes"])
            stolen = next(one for one in results["explain"]["findings"] if one["check"] == "stolen_core")
            assert stolen["verdict"] == "found" and re.match("agent .*encoder waited", stolen["summary"])
            assert ("encoder", "agent") in [(row["comm"], (row["behind"] or "").split()[0])
                                            for row in results["starvation"]["threads"] if row["behind"]]
            assert base64.b64decode(results["heatmap"]["content"][1]["data"]).startswith(b"\x89PNG")
            assert list(seen["prompts"])[:3] == ["one_full_core", "stolen_core", "interrupts"]
            assert set(re.findall(r"`(\w+)`", "".join(seen["prompts"].values()))) <= set(results)
    stop(server.process)


def test_each_mistake_on_stdio_gets_its_error_and_the_server_goes_on(start):
    server = Piped(start, BUNDLED)
    unsupported = {**META, "io.modelcontextprotocol/protocolVersion": "2031-01-01"}
    for message, code in [(b"{nope", -32700), (b'"\xff"', -32700), (b"[" * 30000, -32600), (b"x" * 3000000, -32600),
                          ([request("ping")], -32600), ({"id": 1, "method": "ping"}, -32600),
                          (request("ping", None), -32600), (request("tools/list"), -32602),
                          (request("tools/list", _meta=unsupported), -32022), (request("ping", _meta=META), -32601),
                          (request("shell", _meta=META), -32601), (call("shell"), -32602),
                          (request("tools/call", name="spikes", arguments=[], _meta=META), -32602),
                          (request("prompts/get", name="nope", _meta=META), -32602)]:
        reply = server.ask(message)
        assert reply["error"]["code"] == code and reply.get("id", 1) == 1, message
    for arguments, cause in [({"limit": 0}, "from 1 to 200"), ({"cpu": {}}, "whole number"), ({"symfs": "/"}, "no arg"),
                             ({"cpu": 4000}, "no CPU 4000"), ({"at": "noon"}, "noon"), ({"at": 1e300}, "time"),
                             ({"match": "("}, "`match`"), ({"tz": "file:/etc/localtime"}, "unknown time zone")]:
        result = server.ask(call("hot_stacks", **arguments))["result"]
        assert result["isError"] and cause in result["content"][0]["text"], result

    assert server.ask(handshake("2024-11-05"))["result"]["protocolVersion"] == "2025-11-25"
    assert server.ask(handshake("2025-06-18"))["result"]["protocolVersion"] == "2025-06-18"
    server.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
    assert server.ask(request("ping", "p")) == {"jsonrpc": "2.0", "id": "p", "result": {}}
    assert server.ask(request("tools/call", name="spikes", arguments={"limit": "x"}))["error"]["code"] == -32602
    server.send(call("spikes"))
    server.process.stdin.close()
    assert server.reply()["result"]["structuredContent"]["spikes"] and server.process.wait() == 0


def test_each_mistake_over_http_gets_its_status_and_the_server_goes_on(start, tmp_path):
    server = Listening(start, tmp_path, BUNDLED)
    good = call("spikes")
    for changed, expected in [({"Authorization": None}, 401), ({"Authorization": f"Bearer {TOKEN}x"}, 401),
                              ({"Authorization": f"Bearer {TOKEN[:-1]}"}, 401), ({"Origin": "null"}, 403),
                              ({"Origin": "http://localhost.example.test"}, 403), ({"Host": "example.test"}, 403),
                              ({"path": "/"}, 404), ({"method": "GET"}, 405), ({"Content_Type": "text/plain"}, 415),
                              ({"Filler": "x" * 20000}, 431)]:
        assert server.post(good, **changed)[0] == expected, changed
    assert server.post(b" " * 200000)[0] == 413
    assert server.post(iter([b" " * 50000] * 3))[0] == 413
    assert server.failure(b"{nope") == (400, -32700)
    for changed in {"Mcp_Name": "explain"}, {"Mcp_Method": None}, {"MCP_Protocol_Version": "2025-11-25"}:
        assert server.failure(good, **changed) == (400, -32020)
    assert server.failure(request("tools/list"), MCP_Protocol_Version="1999-01-01") == (400, -32022)
    assert server.failure(request("tools/list"), MCP_Protocol_Version=STATELESS) == (400, -32602)
    assert server.failure(request("shell", _meta=META)) == (404, -32601)
    assert server.failure(call("shell")) == (200, -32602)
    assert server.post({"jsonrpc": "2.0", "method": "notifications/initialized", "params": {}}) == (202, {})

    server.send(good).close()
    with socket.create_connection(("127.0.0.1", server.port)) as half:
        half.sendall(b"POST /mcp HTTP/1.1\r\nHost: loc")
    idle = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(40)]
    assert idle[-1].recv(100).startswith(b"HTTP/1.1 503")
    for connection in idle:
        connection.close()

    def is_served():
        try:
            return server.post(good, Origin="http://localhost:6274", Host="localhost:9")[0] == 200
        except ConnectionError:
            return False

    wait_until(is_served)
    assert stop(server.process) == ""


def test_it_listens_only_on_loopback_and_with_a_private_token(tmp_path):
    token = tmp_path / "token"
    token.write_text(TOKEN)
    token.chmod(0o640)
    for address in "0.0.0.0:3001", "[::]:3001", ":3001", "example.test:3001":
        assert "loopback" in refusal("mcp", "--listen", address, "--token-file", token, status=2)[0]
    assert "--token-file" in refusal("mcp", "--listen", "0", status=2)[0]
    assert "other users" in refusal("mcp", "--listen", "0", "--token-file", token)[0]
    token.chmod(0o600)
    token.write_text("short")
    assert "16 to 512" in refusal("mcp", "--listen", "0", "--token-file", token)[0]


def test_results_are_small_say_what_was_cut_and_keep_names_as_data(start, tmp_path):
    stacks = tmp_path / "stacks.folded"
    stacks.write_text("".join(f"t;\x1b[2J{number};" + f"{'x' * 10000}{number};" * 3 + f"leaf{number} 1\n"
                              for number in range(300)))
    server = Piped(start, stacks)
    few = server.result("hot_stacks", limit=2)
    assert "stacks: 2 of 300 are listed" in str(few["notes"]) and few["stacks"][0]["frames"][0] == r"\x1b[2J0"
    many = server.result("hot_stacks", limit=200, frames=100)
    assert len(json.dumps(many, separators=",:")) < 61000 and "longest lists are cut" in str(many["notes"])
    assert "no times" in server.ask(call("cpu_load"))["result"]["content"][0]["text"]


def test_a_tool_and_its_command_give_one_answer(start):
    server = Piped(start, BUNDLED)
    for name, keys in ("diff", ["before", "after", "grown_stack"]), ("replay", ["start", "end", "turns"]):
        result = server.result(name, limit=200, **({"frames": 100} if name == "replay" else {}))
        assert [result[key] for key in keys] == [answer(name, BUNDLED)[key] for key in keys]
        assert "first spike; `" in str(result["notes"])


def test_a_next_step_is_a_call_that_works(start):
    server = Piped(start, STOLEN)
    steps = [re.search(r"`(\w+)` with (\{.*\})", one["next"] or "") for one in server.result("explain")["findings"]]
    calls = {step[1]: json.loads(step[2]) for step in steps if step}
    results = {name: server.result(name, **arguments) for name, arguments in calls.items()}
    assert "agent" in {turn.get("comm") for turn in results["replay"]["turns"]}


def test_a_filter_is_applied_or_said_not_to_be(start):
    server = Piped(start, STOLEN)
    whole, asked = server.result("cpu_load"), server.result("cpu_load", match="encode", comm="agent")
    assert asked["cpus"] == whole["cpus"] and asked["selection"] == whole["selection"]
    assert any(note.startswith("cpus: `comm` and `match` are not applied") for note in asked["notes"])
    waits = server.result("starvation", comm="encoder")
    assert {row["comm"] for row in waits["threads"]} == {"encoder"} and "comm encoder" in waits["selection"]
    assert [note.split(":")[0] for note in waits["notes"] if "not applied" in note] == ["cpus"]
    steal = server.result("heatmap", layer="steal", kind="user")
    assert "user" not in steal["selection"] and "`kind` is not applied" in str(steal["notes"])


def test_an_answer_does_not_depend_on_earlier_calls_or_on_damage_that_has_passed(start, tmp_path):
    good = next(STOLEN.glob("*.cseg")).read_bytes()
    segment = tmp_path / "one.cseg"
    segment.write_bytes(good[:15000] + bytes([good[15000] ^ 1]) + good[15001:])
    names = ["cpu_load", "diff", "hot_stacks", "spikes", "explain", "starvation"]
    alone = {name: Piped(start, segment).result(name, **{"from": "+1s", "to": "+7s"}) for name in names}
    server = Piped(start, segment)
    for name in names[::-1] + names:
        assert server.result(name, **{"from": "+1s", "to": "+7s"}) == alone[name]
    assert all(result["has_loss"] for result in alone.values())
    segment.write_bytes(good)
    for name in names:
        assert server.result(name) == Piped(start, segment).result(name) and not server.result(name)["has_loss"]


def test_a_segment_that_stops_opening_is_told_of_as_by_a_new_server(start, tmp_path):
    rec = shutil.copytree(ROOT / "tests/recordings/v1", tmp_path / "rec")
    server = Piped(start, rec)
    whole = server.result("hot_stacks")
    first = min(rec.glob("*.cseg"))
    good = first.read_bytes()
    first.write_bytes(bytes(len(good)))
    assert server.result("hot_stacks") == Piped(start, rec).result("hot_stacks") != whole
    assert "warning" in str(server.result("hot_stacks")["notes"])
    first.write_bytes(good)
    assert server.result("hot_stacks") == whole


def test_it_follows_a_recorder(rec, recorder, start):
    recorder("-C", CPUS[-1])
    wait_until(lambda: subprocess.run([CORESCOPE, "info", rec], capture_output=True).returncode == 0)
    server = Piped(start, rec)
    run(BURST, CPUS[-1], "user", 400, 0)
    wait_until(lambda: server.result("hot_stacks", match="hash_tokens")["samples"] > 10)
    assert server.result("capabilities")["recording"]["is_being_written"]


def test_with_no_recording_a_tool_samples_and_says_so(rec, start):
    server = Piped(start)
    tools = {tool["name"]: tool for tool in server.ask(request("tools/list", _meta=META))["result"]["tools"]}
    offers = {check["check"]: check["ok"] for check in answer("doctor", "--no-sampling")["checks"]}
    busy = start(BURST, CPUS[-1], "user", 60000, 0)
    rival = start(BURST, CPUS[-1], "user", 60000, 0)
    results = {name: server.result(name, seconds=1, cpu=CPUS[-1], tid=busy.pid)
               for name in ("starvation", "hardware_counters", "hot_stacks")}
    for name, result in results.items():
        jsonschema.validate(result, tools[name]["outputSchema"])
        assert "disturbs" in str(result["notes"]) and "disturbs" in tools[name]["description"]
    assert "hash_tokens" in str(results["hot_stacks"]["stacks"])
    waits, counts = results["starvation"], results["hardware_counters"]
    assert [(row["tid"], row["behind"]) for row in waits["threads"]] == [(busy.pid, f"burst {rival.pid}")]
    assert waits["cpus"][0]["busy"] > 90
    # Where the host cannot give a list, a note must say why it is empty.
    if offers["pmu"]:
        assert {"instructions", "cycles"} <= {row["event"] for row in counts["counts"]}
    else:
        assert counts["counts"] == [] and "cannot count instructions" in str(counts["notes"])

    server.send(call("spikes", "long", seconds=10))
    wait_until(lambda: "perf_event" in open(f"/proc/{server.process.pid}/maps").read())
    assert "only one" in server.ask(call("spikes", "second"))["result"]["content"][0]["text"]
    server.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "long"}})
    server.process.stdin.close()
    assert server.process.stdout.read() == b"" and server.process.wait() == 0


def test_a_model_finds_a_deadlock(start):
    server = Piped(start, WITH_WAITS)
    waits = server.result("waits", comm="stuck", limit=2)["waits"]
    assert {wait["function"] for wait in waits} == {"shop::place_order", "shop::cancel_order"}
    for idle_waits, has_idle in ("aside", False), ("shown", True):
        stacks = server.result("hot_stacks", comm="stuck", state="waiting", reason="lock", idle_waits=idle_waits,
                               frames=30, limit=1)["stacks"]
        assert ("shop::next_request" in stacks[0]["frames"]) == has_idle
