"""What a search keeps beside a sealed segment is used again, and is never believed when it is stale or damaged."""

import os
import shutil

import pytest

from driving import BUNDLED, STOLEN, answer, corescope


@pytest.fixture
def segment(tmp_path):
    (tmp_path / "rec").mkdir()
    return tmp_path / "rec" / os.path.basename(shutil.copy(next(STOLEN.glob("*.cseg")), tmp_path / "rec"))


def kept_beside(segment):
    return segment.with_name(segment.name + ".spikes")


def identity(path):
    return path.stat().st_ino, path.stat().st_mtime_ns


def test_a_second_search_gives_the_same_and_writes_nothing(segment):
    segment.chmod(0o600)
    first = answer("spikes", segment.parent)
    written = identity(kept_beside(segment))
    assert first["spikes"] and kept_beside(segment).stat().st_mode & 0o777 == 0o600
    assert answer("spikes", segment.parent) == first and identity(kept_beside(segment)) == written
    assert answer("spikes", segment.parent, "--comm", "nobody")["spikes"] != first["spikes"]
    assert answer("spikes", segment.parent) == first


def test_a_damaged_file_is_replaced(segment):
    first = answer("spikes", segment.parent)
    good = kept_beside(segment).read_bytes()
    assert b"encoder" in good
    for bad in good.replace(b"encoder", b"decoder"), good[:len(good) // 2], b"", good + b"x":
        kept_beside(segment).write_bytes(bad)
        assert answer("spikes", segment.parent) == first and kept_beside(segment).read_bytes() == good


def test_the_file_of_another_segment_is_not_believed(segment):
    answer("spikes", segment.parent)
    segment.write_bytes(next(BUNDLED.glob("*.cseg")).read_bytes())
    assert answer("spikes", segment.parent) == answer("spikes", next(BUNDLED.glob("*.cseg")))


def test_damage_that_comes_later_is_found_even_with_the_same_size_and_time(segment):
    first, good, before = answer("spikes", segment.parent), segment.read_bytes(), segment.stat()
    bad = bytearray(good)
    bad[len(bad) // 2] ^= 1
    segment.write_bytes(bad)
    os.utime(segment, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        assert "checksum" in corescope("spikes", segment.parent).stderr
    segment.write_bytes(good)
    assert answer("spikes", segment.parent) == first


def test_a_link_of_that_name_is_not_written_through(segment, tmp_path):
    other = tmp_path / "other"
    other.write_text("mine")
    kept_beside(segment).symlink_to(other)
    assert answer("spikes", segment.parent)["spikes"] and other.read_text() == "mine"


def test_where_nothing_can_be_kept_the_answer_is_the_same(segment):
    kept_beside(segment).mkdir()
    result = corescope("spikes", segment.parent)
    assert result.stderr == corescope("spikes", segment).stderr and "encoder" in result.stdout
    assert sorted(segment.parent.iterdir()) == [segment, kept_beside(segment)]


def test_a_search_that_could_not_read_the_lines_says_so_and_keeps_nothing(segment):
    answer("spikes", segment.parent)
    written = identity(kept_beside(segment))
    segment.with_name(segment.name + ".lines").mkdir()
    assert ".lines file beside it cannot be read" in corescope("spikes", segment.parent).stderr
    assert identity(kept_beside(segment)) == written
