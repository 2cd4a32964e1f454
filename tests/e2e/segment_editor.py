"""Changes what a segment holds beneath its compression and checksums, as a later or a faulty writer would."""

import dataclasses
import io
import struct

import xxhash
import zstandard

from format_reader import DICTIONARY, INDEX, Fields

COUNTERS = 10


def uint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + uint(value >> 7)


def uints(*values):
    return b"".join(map(uint, values))


def string(data):
    return uint(len(data)) + data


def with_checksum(data):
    return data + struct.pack("<I", xxhash.xxh32(data).intdigest())


@dataclasses.dataclass
class Section:
    type: int
    plain: bytes
    lead: bytes = b""  # What is stored before the compressed bytes.


@dataclasses.dataclass
class Block:
    start: int
    length: int
    sections: list

    def is_footer(self):
        return any(section.type == INDEX for section in self.sections)


class EditedSegment:
    def __init__(self, path):
        file = io.BytesIO(path.read_bytes())
        self.preamble, self.blocks = file.read(16), []
        self.pieces = zstandard.ZstdDecompressor().decompressobj()
        while file.read(4) == b"\xc5BLK":
            directory = Fields(file.read(int.from_bytes(file.read(2), "little") + 4))
            start, length = directory.uint(), directory.uint()
            entries = directory.list(lambda: (directory.uint(), directory.uint(), directory.uint(), directory.read(4)))
            sections = [self.opened(kind, file.read(size)) for kind, _, size, _ in entries]
            self.blocks.append(Block(start, length, sections))

    def opened(self, kind, stored):
        if kind == DICTIONARY:
            return Section(kind, self.pieces.decompress(stored[1:]), stored[:1])
        if kind == COUNTERS:
            plain = zstandard.decompress(stored[1:]) if stored[0] & 1 else stored[1:]
            return Section(kind, plain, bytes([stored[0] | 1]))
        return Section(kind, zstandard.decompress(stored))

    def sections(self, kind):
        return [section for block in self.blocks for section in block.sections if section.type == kind]

    def drop_footer(self):
        self.blocks = [block for block in self.blocks if not block.is_footer()]

    def write(self, path, keeps_index=False):
        pieces, out, index, last = zstandard.ZstdCompressor().compressobj(), self.preamble, [], (0, 0)
        for number, block in enumerate(self.blocks):
            stored = []
            for section in block.sections:
                is_new_index = section.type == INDEX and not keeps_index
                plain = uint(len(index)) + b"".join(index) if is_new_index else section.plain
                stored.append(section.lead + (pieces.compress(plain) + pieces.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
                                              if section.type == DICTIONARY else zstandard.compress(plain)))
            directory = uints(block.start, block.length, len(stored)) + b"".join(
                uints(section.type, 1, len(data)) + with_checksum(data)[-4:]
                for section, data in zip(block.sections, stored))
            offset = len(out)
            out += with_checksum(b"\xc5BLK" + struct.pack("<H", len(directory)) + directory) + b"".join(stored)
            if block.is_footer():
                out += with_checksum(b"\xc5END" + struct.pack("<Q", offset))
            elif number > 0:
                index.append(uints(offset - last[0], max(0, block.start - last[1]), block.length))
                last = offset, block.start + block.length
        path.write_bytes(out)
        return path
