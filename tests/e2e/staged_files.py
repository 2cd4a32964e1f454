"""Writes other tools' formats by hand, for what no tool on a test machine would write."""

import json
import struct

KERNEL_TEXT = 0xffffffff81000000
KERNEL_BYTES = 0x10000


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def field(tag, value):
    """One field of a protobuf message, from a number or from bytes."""
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    return varint(tag << 3 | 2) + varint(len(value)) + value


def message(*values):
    return b"".join(field(tag, value) for tag, value in enumerate(values, 1))


def pprof_bytes(rows, types=("samples/count", "cpu/nanoseconds"), period=("cpu/nanoseconds", 10_000_000), start=0,
                duration=0, packed=True):
    """A row is (stack, values) or (stack, values, labels), and a stack is "main;leaf"."""
    strings, functions = {"": 0}, {}

    def text(value):
        return strings.setdefault(value, len(strings))

    def value_type(name):
        return message(*map(text, name.split("/")))

    def repeated(tag, numbers):
        return field(tag, b"".join(map(varint, numbers))) if packed else b"".join(field(tag, n) for n in numbers)

    def label(key, value):
        if isinstance(value, str):
            return message(text(key), text(value))
        number, unit = value if isinstance(value, tuple) else (value, "")
        return message(text(key), 0, number, text(unit))

    parts = [field(1, value_type(name)) for name in types]
    if period:
        parts += [field(11, value_type(period[0])), field(12, period[1])]
    parts += [field(9, start), field(10, duration), field(3, message(1, 0, 2**40, 0, text("/opt/shop")))]
    for stack, values, *labels in rows:
        ids = [functions.setdefault(name, len(functions) + 1) for name in reversed(stack.split(";"))]
        labelled = b"".join(field(3, label(*item)) for item in dict(*labels).items())
        parts.append(field(2, repeated(1, ids) + repeated(2, values) + labelled))
    for name, number in functions.items():
        parts += [field(4, message(number, 1, 16 * number, message(number))), field(5, message(number, text(name)))]
    return b"".join(parts + [field(6, string.encode()) for string in strings])


def node(number, name, *children, url="file:///app.js", **more):
    url = "" if name.startswith("(") else url
    return {"id": number, "callFrame": {"functionName": name, "url": url, "lineNumber": number},
            "children": list(children), **more}


LOAD, IDLE = 3, 4
NODES = [node(1, "(root)", 2, IDLE), node(2, "main", LOAD), node(LOAD, "load"), node(IDLE, "(idle)")]


def cpu_profile_bytes(samples, deltas=None, nodes=NODES, start=100_000_000, **more):
    deltas = [1000] * len(samples) if deltas is None else deltas
    return json.dumps({"nodes": nodes, "startTime": start, "endTime": start + 1000 * len(samples), "samples": samples,
                       "timeDeltas": deltas, **more}).encode()


def kernel_address(functions, name):
    return KERNEL_TEXT + 0x100 * (1 + functions.index(name))


def kallsyms_text(functions, moved=0, longer=0):
    symbols = [(KERNEL_TEXT, "_text"), *((kernel_address(functions, name), name) for name in functions),
               (KERNEL_TEXT + KERNEL_BYTES + longer, "_etext")]
    return "".join(f"{address + moved:x} T {name}\n" for address, name in symbols)


def perf_data_bytes(samples, functions):
    """In pipe mode, at 100 Hz. A sample is (seconds, cpu, pid, event, period, kernel functions from the leaf)."""
    def record(kind, body, misc=0):
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    def padded(text):
        return text.encode() + bytes(8 - len(text) % 8)

    def attributes(event):
        ip, tid, time, callchain, cpu, period, identifier, is_frequency = 1, 2, 4, 0x20, 0x80, 0x100, 0x10000, 1 << 10
        return struct.pack("<IIQQQQQ", event == "cpu-clock", 128, 0, 100,
                           ip | tid | time | callchain | cpu | period | identifier, 0, is_frequency).ljust(128, b"\0")

    events = {event: number for number, event in enumerate(dict.fromkeys(sample[3] for sample in samples), 1)}
    parts = [b"PERFILE2", struct.pack("<Q", 16)]
    parts += [record(64, attributes(event) + struct.pack("<Q", number)) for event, number in events.items()]
    parts.append(record(80, struct.pack("<QII", 12, len(events), 128) + b"".join(
        attributes(event) + struct.pack("<II", 1, len(padded(event))) + padded(event) + struct.pack("<Q", number)
        for event, number in events.items())))
    parts.append(record(1, struct.pack("<iiQQQ", -1, 0, KERNEL_TEXT, KERNEL_BYTES, KERNEL_TEXT)
                        + padded("[kernel.kallsyms]_text"), misc=1))
    for seconds, cpu, pid, event, period, stack in samples:
        kernel_context = 2**64 - 128
        chain = [kernel_context, *(kernel_address(functions, name) + 8 for name in stack)]
        parts.append(record(9, struct.pack(f"<QQiiQQQQ{len(chain)}Q", events[event], chain[1], pid, pid,
                                           round(seconds * 1e9), cpu, period, len(chain), *chain), misc=1))
    return b"".join(parts)


def perf_script_text(samples, functions):
    """The same samples as `perf script` would print them."""
    return "".join(
        f"{'hog' if pid else 'swapper'} {pid:5} [{cpu:03}] {seconds:.6f}: {period:10} {event}: \n"
        + "".join(f"\t{kernel_address(functions, name) + 8:x} {name}+0x8 ([kernel.kallsyms])\n" for name in stack)
        + "\n" for seconds, cpu, pid, event, period, stack in samples)
