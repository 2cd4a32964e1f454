"""Runs Python in a thread, a fork, a generator and a coroutine, under C code, and in code that is made anew."""

import asyncio
import ctypes
import os
import threading
import time
import zlib

libc = ctypes.CDLL(None)


def burn(seconds=0.2):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20_000))


def in_thread():
    burn()


def in_fork():
    burn()


def produce():
    burn()
    yield 1


def consume():
    return list(produce())


async def awaited():
    await asyncio.sleep(0)
    burn()


async def in_task():
    await awaited()


def compare(_a, _b):
    burn()
    return 0


def through_libc():
    libc.qsort((ctypes.c_int * 2)(), 2, 4, ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare))


def without_gil():
    zlib.compress(os.urandom(8 << 20))


class Größe:
    def __init__(self):
        burn()


def made_anew():
    """Each function is freed before the next is made, which then gets its addresses."""
    for number in range(600):
        scope = {}
        exec(compile(f"def made_{number % 3}(): sum(range(40_000))", "<made>", "exec"), scope)
        (calls_0, calls_1, calls_2)[number % 3](scope.pop(f"made_{number % 3}"))


def calls_0(function):
    function()


def calls_1(function):
    function()


def calls_2(function):
    function()


def main():
    burn(0.1)
    if os.fork() == 0:
        in_fork()
        os._exit(0)
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    os.wait()
    consume()
    asyncio.run(in_task())
    through_libc()
    without_gil()
    Größe()
    made_anew()


main()
