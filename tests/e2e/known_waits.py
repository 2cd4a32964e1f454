"""What a recording must say of `waiting reasons`."""

import pytest

from driving import answer, between, count, folded
from guests import times


def only_wait(recording, function, *selection, place=0):
    """The one long wait in that function, or the one at that place in time."""
    waits = answer("waits", recording, "--idle", *selection)["waits"]
    found = sorted((wait for wait in waits if function in wait["stack"] and wait["seconds"] > 0.2
                    and wait["reason"] != "runnable"), key=lambda wait: wait["start"])
    assert len(found) > place, waits[:5]
    return found[place]


def is_from_ksoftirqd(waker):
    return waker["comm"] == "interrupt" and waker["stack"][1:2] == ["net_rx_action"]


def check_reasons(recording):
    def wait_in(function, **options):
        return only_wait(recording, f"waiting::{function}", "--comm", "waiting", **options)

    nap = wait_in("take_a_nap")
    assert (nap["reason"], nap["waker"]["pid"], nap["waker"]["comm"], nap["chain"]) == ("sleep", 0, "timer", [])
    # There the kprobe comes before __schedule's return address is on the stack.
    leaf = "schedule" if answer("info", recording)["facts"]["architecture"] == "aarch64" else "__schedule"
    assert nap["stack"][0] == "_start" and nap["stack"][-1] == leaf and "do_nanosleep" in nap["stack"]
    assert nap["end"] - nap["start"] >= 0.299 and nap["weight_seconds"] == pytest.approx(nap["seconds"], abs=1e-3)
    # Nothing of what the interrupt landed on.
    assert nap["waker"]["stack"][0].startswith(("asm_", "el0", "el1")) and nap["waker"]["stack"][-1] == "try_to_wake_up"

    children = answer("waits", recording, "--comm", "waiting", "--reason", "child", "--idle")["waits"]
    assert any("waiting::await_child" in wait["stack"] and wait["waker"]["pid"] not in (0, wait["pid"])
               for wait in children)
    packets = wait_in("await_packet"), wait_in("await_event")
    assert [packet["reason"] for packet in packets] == ["network", "network"]
    # Now and then the kernel leaves a packet to ksoftirqd, which knows nothing of its sender.
    senders = {packet["waker"]["function"] for packet in packets if not is_from_ksoftirqd(packet["waker"])}
    assert senders == {"waiting::send_packet"}, packets

    behind_work, behind_pipe = wait_in("await_table"), wait_in("await_table", place=1)
    for wait in behind_work, behind_pipe:
        assert (wait["reason"], wait["waker"]["tid"]) == ("lock", wait["pid"])
        assert "waiting::hold_table" in wait["waker"]["stack"]
    assert [(link["state"], link["function"]) for link in behind_work["chain"]] == [("running", "waiting::crunch")]
    assert [link["reason"] for link in behind_pipe["chain"]] == ["pipe", "sleep"]
    assert behind_pipe["chain"][0]["waker"]["function"] == "waiting::feed_pipe"
    assert behind_pipe["chain"][-1]["waker"]["pid"] == 0


def check_staged_waits(out):
    """Of the guest's waits.sh."""
    check_reasons(out / "rec")
    for function in "transfer", "audit":
        stuck = only_wait(out / "rec", f"{function} (deadlock.py)")
        assert (stuck["reason"], stuck["still_waiting"], stuck["waker"]) == ("lock", True, None)

    (frozen,) = answer("waits", out / "rec", "--comm", "touch", "--match", "percpu_rwsem_wait")["waits"]
    assert frozen["still_waiting"] and frozen["verdict"] == "unusual" and "open" in " ".join(frozen["stack"])
    assert count(folded(out / "rec", "--state", "waiting", "--comm", "dd", "--reason", "disk"), "ext4_sync_file") > 0

    # Four threads share a quota of a tenth of a core.
    limited = "--state", "waiting", "--cgroup", "limited.scope", *between(*times(out, "limited"))
    throttled, runnable = (answer("flame", out / "rec", *limited, "--reason", reason)["weight"]
                           for reason in ("throttled", "runnable"))
    assert throttled > 3 * runnable and throttled > 6e9
