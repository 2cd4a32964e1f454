"""What a host at its worst does to the recorder."""

import json
import signal
import subprocess
import time

import loads
from measuring import BUILD, MEGABYTE, Recorder, answer, memory_of, report

CHURN = BUILD / "tests/churn"


def report_losses(recorder):
    info = answer("info", recorder.path)
    report(f"of {info['samples']:,} samples: lost", info["lost"], "", at_most=0)
    report("stacks given up", info["stacks"]["shed"], "", at_most=0)
    report("losses of unknown size, such as throttling", int(not info["lost_is_exact"]), "", at_most=0)


def high_rate(folder):
    """30 s at 9,999 Hz with a g++ loop on every core, and no overhead limit"""
    with loads.compilers(folder), Recorder(folder, "-F", 9999, "--max-overhead", 0) as recorder:
        time.sleep(30)
    report_losses(recorder)


def short_processes(folder):
    """100,000 processes that exit at once, 1,000 a second, at the default rate, after a warm-up of 40,000"""
    with Recorder(folder, "--segment", "20s") as recorder:
        rates, memory = [], []
        for _ in range(7):
            rates.append(float(subprocess.check_output([CHURN, "20000", "1000", "true"])))
            memory.append(recorder.memory("VmRSS") / MEGABYTE)
    report("processes a second, in the slowest 20,000", min(rates), "", at_least=990)
    report_losses(recorder)
    report("segments recorded with less, to keep --max-overhead",
           sum(segment["unwind"] != "auto" for segment in answer("info", recorder.path)["segments"]), "")
    report(f"memory growth, from {memory[1]:.1f} MB", memory[-1] - memory[1], "MB", at_most=2)


def rotations(folder):
    """1,000 rotations with a g++ loop on every core, deleting the oldest segments"""
    def wait_for(number):
        while not any(int(path.stem.split("-")[1]) >= number for path in recorder.path.glob("*.cseg")):
            time.sleep(0.2)
        return recorder.memory("VmRSS") / MEGABYTE

    with loads.compilers(folder), Recorder(folder, "--segment", "100ms", "--max-size", "1M") as recorder:
        before, after = wait_for(600), wait_for(1600)
    report(f"memory growth from rotation 600 ({before:.1f} MB) to 1,600", after - before, "MB", at_most=2)
    report_losses(recorder)


def replay(folder):
    """Captured records of a g++ loop, replayed into 96 rings at 99 Hz each for 60 s after a warm-up of 10 s"""
    with loads.compilers(folder), subprocess.Popen([BUILD / "tests/replay", folder / "rec", "96", "60"],
                                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        result = json.loads(process.stdout.readline())
        memory = memory_of(process.pid) - result["capture_bytes"] + result["bpf_tables"]
    report("samples a second", result["samples_a_second"], "", at_least=96 * 98)
    report("samples or stacks lost", result["lost"], "", at_most=0)
    report("CPU time of the pipeline", result["cores"], "cores", at_most=0.1)
    report("peak memory, with 96 full rings and all that BPF takes", memory / MEGABYTE, "MB", at_most=100)


def stopping(folder):
    """What a signal costs, with a g++ loop on every core: the worst of 8"""
    sealing, lost = [], []
    with loads.compilers(folder):
        for round_ in range(8):
            with Recorder(folder):
                killed = Recorder(folder)
                time.sleep(3 + round_ / 8)
                killed.process.send_signal(signal.SIGKILL)
                sent = time.time()
            sealing.append(time.time() - sent)
            killed.process.wait()
            lost.append(sent - answer("info", killed.path)["end"])
    report("SIGTERM to sealed and gone", max(sealing), "s", at_most=1)
    report("lost to kill -9", max(lost), "s", at_most=2)


BENCHMARKS = [high_rate, short_processes, rotations, replay, stopping]
