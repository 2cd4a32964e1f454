"""A second reader of intact segments, which follows docs/format.md and shares no code with the product."""

import collections
import io
import struct

import xxhash
import zstandard

HEADER, DICTIONARY, SAMPLES, GAPS, INDEX, TOTALS, SUMMARY = range(1, 8)
DEGRADED, WAITS, WAIT_INDEX, WORKLOADS = 13, 14, 15, 16
ROOTS = 16
Sample = collections.namedtuple("Sample", "time cpu event weight kind thread stack")

Wait = collections.namedtuple("Wait", "block start end queued weight state is_open cpu thread stack waker")


class Fields(io.BytesIO):
    def uint(self):
        value = shift = 0
        while (byte := self.read(1)[0]) & 0x80:
            value |= (byte & 0x7f) << shift
            shift += 7
        return value | byte << shift

    def sint(self):
        value = self.uint()
        return value >> 1 ^ -(value & 1)

    def string(self):
        return self.read(self.uint())

    def list(self, item):
        return [item() for _ in range(self.uint())]


def checked(covered, checksum):
    assert xxhash.xxh32(covered).intdigest() == int.from_bytes(checksum, "little")
    return covered


class Segment:
    def __init__(self, path):
        self.modules, self.functions, self.frames, self.threads, self.stacks = [], [], [], [], []
        self.cgroups = [b""]
        self.nodes = [None] * ROOTS
        self.samples, self.gaps, self.places, self.summaries, self.plain_sections = [], [], [], [], []
        self.degraded, self.waits, self.wait_index = [], [], []
        self.workloads = {}
        self.unused = {"functions": 0, "frames": 0}
        self.stream = zstandard.ZstdDecompressor().decompressobj()
        file = io.BytesIO(path.read_bytes())
        assert checked(file.read(12), file.read(4)) == b"\x89CSCOPE\n\1\0\0\0"
        while (magic := file.read(4)) == b"\xc5BLK":
            self.read_block(file)
        if magic == b"\xc5END":
            assert checked(magic + file.read(8), file.read(4))[4:] == struct.pack("<Q", self.places[-1][0])

    def read_block(self, file):
        offset, size = file.tell() - 4, file.read(2)
        directory = Fields(checked(b"\xc5BLK" + size + file.read(int.from_bytes(size, "little")), file.read(4))[6:])
        start, length = directory.uint(), directory.uint()
        self.places.append((offset, start, length))
        entries = directory.list(lambda: (directory.uint(), directory.uint(), directory.uint(), directory.read(4)))
        is_footer = any(entry[0] == INDEX for entry in entries)
        for kind, version, size, checksum in entries:
            stored = Fields(checked(file.read(size), checksum))
            if SUMMARY < kind < DEGRADED or (kind in (GAPS, DEGRADED, WAITS) and is_footer):
                continue
            assert version == 1
            if kind == DICTIONARY:
                stored.uint()
            plain = (self.stream.decompress if kind == DICTIONARY else zstandard.decompress)(stored.read())
            self.plain_sections.append(plain)
            fields = Fields(plain)
            {HEADER: self.read_header, DICTIONARY: self.read_dictionary, GAPS: self.read_gaps, INDEX: self.read_index,
             SAMPLES: lambda f: self.read_samples(f, start, start + length), TOTALS: self.read_totals,
             SUMMARY: self.read_summary, DEGRADED: self.read_degraded,
             WAITS: lambda f: self.read_waits(f, offset, start), WAIT_INDEX: self.read_wait_index,
             WORKLOADS: self.read_workloads}[kind](fields)
            assert fields.read() == b""

    def read_header(self, f):
        self.sequence, self.flags, self.mono, self.wall, self.unit = (f.uint() for _ in range(5))
        self.cpus = f.list(f.uint)
        self.events = f.list(lambda: (f.string(), f.uint(), f.uint()))
        self.facts = dict(f.list(lambda: (f.string(), f.string())))

    def reference(self, f, table):
        code = f.uint()
        index = code - 1 if code else self.unused[table]
        self.unused[table] = max(self.unused[table], index + 1)
        return index

    def read_dictionary(self, f):
        self.modules += f.list(lambda: (f.uint(), f.string(), f.string()))
        self.cgroups += f.list(f.string)
        for _ in range(f.uint()):
            pid = (self.threads[-1][0] if self.threads else 0) + f.sint()
            self.threads.append((pid, pid + f.sint(), f.string(), f.string(), f.uint()))
        start = 0
        for name in f.list(f.string):
            module, start = f.uint(), (start + f.sint()) % 2**64
            self.functions.append((name, module, start))
        self.frames += f.list(lambda: (self.reference(f, "functions"), f.uint()))
        for node, added in f.list(lambda: (f.uint(), f.uint())):
            for _ in range(added):
                self.nodes.append((node, self.reference(f, "frames")))
                node = len(self.nodes) - 1
            self.stacks.append(node)

    def read_samples(self, f, start, end):
        known = f.uint()
        for cpu, event, weight, columns in f.list(lambda: (f.uint(), f.uint(), f.uint(), Fields(f.string()))):
            times, last, due, period = [], start, start, self.events[event][1]
            for residue in columns.list(columns.sint):
                last = min(max(due + residue * self.unit, last), end - 1)
                due = (due if times and abs(last - due) < period // 2 else last) + period
                times.append(last)
            whos = [columns.uint() for _ in times]
            stacks = [columns.uint() - 1 for _ in times]
            expected = known
            for place in [place for place, stack in enumerate(stacks) if stack < 0]:
                stacks[place] = expected + columns.sint()
                expected = stacks[place] + 1
            weights = [weight or columns.uint() for _ in times]
            self.samples += [Sample(time, cpu, event, own_weight, who & 7, who >> 3, stack)
                             for time, own_weight, who, stack in zip(times, weights, whos, stacks)]

    def read_gaps(self, f):
        self.gaps += f.list(lambda: [f.uint() for _ in range(5)])

    def read_degraded(self, f):
        self.degraded += f.list(lambda: [f.uint() for _ in range(5)])

    def read_waits(self, f, block, start):
        unit = 10_000
        _, _, count = f.uint(), f.uint(), f.uint()
        codes, cpus, threads, stacks, ends, lengths, queued, weights, wakers = (Fields(f.string()) for _ in range(9))
        end = start // unit * unit
        for _ in range(count):
            code, end, length = codes.uint(), end + ends.sint() * unit, lengths.uint() * unit
            in_queue = length if code & 7 in (3, 4) else queued.uint() * unit
            weight, _ = (weights.uint() * 100_000, weights.uint()) if code & 16 else (length, 0)
            self.waits.append(Wait(block, end - length, end, in_queue, weight, code & 7, bool(code & 128), cpus.uint(),
                                   threads.uint(), stacks.uint(), (wakers.uint(), wakers.uint()) if code & 8 else None))

    def read_wait_index(self, f):
        block = end = 0
        for step, later, length in f.list(lambda: (f.uint(), f.sint(), f.uint())):
            block, end = block + step, end + later * 1_000_000
            self.wait_index.append((block, end - length * 1_000_000, end))

    def read_workloads(self, f):
        self.workloads.update(f.list(lambda: (f.string(), (f.string(), f.string(), f.string()))))

    def read_index(self, f):
        self.index, offset, end = [], 0, 0
        for step, pause, length in f.list(lambda: (f.uint(), f.uint(), f.uint())):
            self.index.append((offset := offset + step, end + pause, length))
            end += pause + length

    def read_totals(self, f):
        self.by_kind, self.by_stack_end, self.by_event = (f.list(f.uint) for _ in range(3))

    def read_summary(self, f):
        step, rows = f.uint(), []
        for _ in range(f.uint()):
            cpu, event, first, buckets = f.uint(), f.uint(), f.sint(), f.uint()
            rows.append((cpu, event, first, [[f.uint() for _ in range(buckets)] for _ in range(10)]))
        self.summaries.append((step, rows))

    def names_of(self, stack):
        """Mangled, from the root to the leaf."""
        names, node = [], self.stacks[stack]
        while node >= ROOTS:
            node, frame = self.nodes[node]
            names.insert(0, self.functions[self.frames[frame][0]][0])
        return names
