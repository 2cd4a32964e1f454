"""Incidents on the real kernel, beside a neighbour that is busy every other second."""

import os
import signal
import sys
import time

import pytest

from driving import SANITIZED, answer, between, corescope, need_bpf

SERVICE = """
import signal, threading, time
table = threading.Lock()
def look_up():
    with table: sum(range(2000))
def rebuild_index(*_):
    end = time.monotonic() + 0.8
    while time.monotonic() < end: sum(range(2000))
def reload_table(*_):
    with table: time.sleep(0.8)
def work():
    while True: look_up(); time.sleep(0.01)
signal.signal(signal.SIGUSR1, rebuild_index)
signal.signal(signal.SIGUSR2, reload_table)
for _ in range(3): threading.Thread(target=work, daemon=True).start()
while True: signal.pause()
"""
NEIGHBOUR = "while :; do timeout 1.2 sha256sum /dev/zero; sleep 0.8; done"


def test_a_services_own_work_and_its_lock_are_named_beside_a_neighbour(rec, recorder, start):
    need_bpf("waits")
    if SANITIZED:
        pytest.skip("a sanitized recorder is the hottest thing on the machine")
    service = start(sys.executable, "-c", SERVICE)
    start("sh", "-c", NEIGHBOUR)
    recording = recorder()
    moments = []
    for number in signal.SIGUSR1, signal.SIGUSR2:
        time.sleep(4)
        moments.append(between(time.time(), time.time() + 0.8))
        os.kill(service.pid, number)
    time.sleep(3)
    recording.terminate()
    recording.wait()

    running, waiting = (answer("explain", rec, *moment)["cause"] for moment in moments)
    assert (running["state"], running["pid"]) == ("running", service.pid) and "rebuild_index" in running["function"]
    assert (waiting["state"], waiting["waker"]["tid"]) == ("waiting", service.pid) and "look_up" in waiting["function"]
    assert corescope("explain", rec, *moments[1]).stdout.startswith(waiting["summary"])
    spikes = answer("spikes", rec, "--top", 1000)["spikes"]
    unusual = [spike["function"] for spike in spikes if spike["unusual"]]
    assert running["function"] in unusual and waiting["function"] in unusual
    assert [spike["unusual"] for spike in spikes if spike["process"] == "sha256sum"].count(False) >= 3
