"""Two threads take two locks in opposite orders, beside a pool that has work now and then."""

import queue
import threading
import time

accounts, ledger = threading.Lock(), threading.Lock()
both_inside = threading.Barrier(2)
jobs = queue.Queue()


def transfer():
    with accounts:
        both_inside.wait()
        with ledger:
            pass


def audit():
    with ledger:
        both_inside.wait()
        with accounts:
            pass


def serve():
    while True:
        jobs.get()()


for _ in range(4):
    threading.Thread(target=serve, daemon=True).start()
for turn in range(100_000):
    jobs.put({50: transfer, 51: audit}.get(turn, int))
    if turn == 53:
        print("stuck", flush=True)
    time.sleep(0.02)
