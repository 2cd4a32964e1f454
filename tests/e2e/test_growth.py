"""A value that only a later release knows costs only itself."""

import pytest

from driving import BUNDLED, STOLEN, answer, corescope, gaps_of
from format_reader import GAPS, SAMPLES, TOTALS, Fields
from segment_editor import COUNTERS, EditedSegment, Section, string, uint, uints

MARKS = 11


@pytest.fixture
def segment():
    return EditedSegment(next(BUNDLED.glob("*.cseg")))


def with_first_kind(plain, kind):
    """A samples section whose first sample has that kind."""
    fields = Fields(plain)
    head = uints(*(fields.uint() for _ in range(5)))
    columns = Fields(fields.string())
    times = columns.list(columns.uint)
    who = columns.uint() & ~7 | kind
    return head + string(uints(len(times), *times, who) + columns.read()) + fields.read()


def test_a_sample_of_an_unknown_kind_is_one_lost_sample(segment, tmp_path):
    section = segment.sections(SAMPLES)[2]
    section.plain = with_first_kind(section.plain, 6)
    segment.drop_footer()
    info = answer("info", segment.write(tmp_path / "later.cseg"))
    assert info["samples"] == answer("info", BUNDLED)["samples"] - 1
    assert [(gap["reason"], gap["samples"]) for gap in gaps_of(info)] == [("other", 1)]


def test_a_footer_that_counts_more_kinds_is_read(segment, tmp_path):
    totals, = segment.sections(TOTALS)
    fields = Fields(totals.plain)
    kinds = fields.list(fields.uint)
    totals.plain = uints(len(kinds) + 2, *kinds, 0, 0) + fields.read()
    info = answer("info", segment.write(tmp_path / "later.cseg"))
    assert info["segments"][0]["sealed"] and not info["warnings"] and info["kinds"] == answer("info", BUNDLED)["kinds"]


def test_a_gap_of_an_unknown_reason_is_a_loss_and_the_footer_stands(segment, tmp_path):
    block = segment.blocks[4]
    for holder in block, segment.blocks[-1]:
        holder.sections = [section for section in holder.sections if section.type != GAPS]
        holder.sections.append(Section(GAPS, uints(1, 0, 99, block.start, 1_000_000, 7)))
    info = answer("info", segment.write(tmp_path / "later.cseg"))
    assert info["segments"][0]["sealed"] and not info["warnings"] and info["has_loss"]
    assert [(gap["reason"], gap["samples"]) for gap in info["gaps"]] == [("other", 7)]


def test_a_mark_of_an_unknown_source_keeps_its_text(segment, tmp_path):
    segment.drop_footer()
    block = segment.blocks[4]
    block.sections.append(Section(MARKS, uints(1, block.start, 40, 6) + string(b"from later")))
    rows = answer("stat", segment.write(tmp_path / "later.cseg"), "--show", "marks")["rows"]
    assert [(row["source"], row["text"]) for row in rows] == [("other", "from later")]


def test_a_series_of_an_unknown_metric_leaves_the_other_counters(tmp_path):
    segment = EditedSegment(next(STOLEN.glob("*.cseg")))
    section = segment.sections(COUNTERS)[1]
    fields = Fields(section.plain)
    fields.uint(), fields.list(fields.string), fields.uint()
    head = section.plain[:fields.tell()]
    series = fields.list(lambda: [fields.uint() for _ in range(4)])
    softirqs = 12
    assert any(one[0] == softirqs for one in series)
    renamed = [[5000 if one[0] == softirqs else one[0], *one[1:]] for one in series]
    section.plain = head + uint(len(series)) + b"".join(uints(*one) for one in renamed) + fields.read()
    path = segment.write(tmp_path / "later.cseg")
    assert corescope("info", path).stderr == corescope("info", STOLEN).stderr
    assert answer("stat", path) == answer("stat", STOLEN)
