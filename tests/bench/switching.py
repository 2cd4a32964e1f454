"""Switches a profiler on and off within milliseconds, so that its cost can be told from the machine's drift."""

import contextlib
import ctypes
import fcntl
import os
import pathlib
import re
import signal
import subprocess

from measuring import cpu_clock_of, reaped_seconds_of

PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE = 0x2400, 0x2401
SYS_BPF, SYS_PIDFD_GETFD = 321, 438
BPF_PROG_GET_FD_BY_ID, BPF_RAW_TRACEPOINT_OPEN = 13, 17


def bpf(command, *words):
    attributes = (ctypes.c_uint32 * 32)(*words)
    result = ctypes.CDLL(None, use_errno=True).syscall(SYS_BPF, command, attributes, ctypes.sizeof(attributes))
    assert result >= 0, f"bpf: {os.strerror(ctypes.get_errno())}"
    return result


def take_scheduler_hooks(pid):
    """Returns the programs that one of our children has on the scheduler's tracepoints, and has it let go of them.

    Only closing its link detaches a program, so a debugger makes the child do that."""
    programs, commands = [], []
    for info in pathlib.Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if re.search(r"tp_name:\s+sched_", text := info.read_text()):
                programs.append(bpf(BPF_PROG_GET_FD_BY_ID, int(re.search(r"prog_id:\s+(\d+)", text)[1])))
                commands += ["-ex", f"call (int) dup2(2, {info.name})"]
    if commands:
        subprocess.run(["gdb", "-batch", "-p", str(pid), *commands], check=True, capture_output=True)
    return programs


class Profiler:
    """Switches a running profiler, one of our children, on and off."""

    def __init__(self, pid):
        self.pid = pid
        self.numbers = self.event_numbers()
        process, libc = os.pidfd_open(pid), ctypes.CDLL(None, use_errno=True)
        self.events = [libc.syscall(SYS_PIDFD_GETFD, process, number, 0) for number in self.numbers]
        assert -1 not in self.events, f"pidfd_getfd: {os.strerror(ctypes.get_errno())}"
        os.close(process)
        self.programs, self.links = take_scheduler_hooks(pid), []
        assert self.events or self.programs, "the profiler has neither perf events nor hooks"
        self.switch(True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.switch(True)
        os.kill(self.pid, signal.SIGCONT)
        for descriptor in self.events + self.programs + self.links:
            os.close(descriptor)

    def event_numbers(self):
        numbers = []
        for link in pathlib.Path(f"/proc/{self.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if os.readlink(link) == "anon_inode:[perf_event]":
                    numbers.append(int(link.name))
        return sorted(numbers)

    def switch(self, on):
        for event in self.events:
            fcntl.ioctl(event, PERF_EVENT_IOC_ENABLE if on else PERF_EVENT_IOC_DISABLE, 0)
        while self.links:
            os.close(self.links.pop())
        if on:
            self.links = [bpf(BPF_RAW_TRACEPOINT_OPEN, 0, 0, program) for program in self.programs]

    def cpu_seconds(self):
        return cpu_clock_of(self.pid) + reaped_seconds_of(self.pid)
