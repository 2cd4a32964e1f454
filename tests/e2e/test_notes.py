"""Notes beside a recording, and extracts that carry them and their context."""

import os
import shutil
import stat

import pytest

from driving import BUNDLED, CORESCOPE, PROGRAMS, STOLEN, WITH_WAITS, answer, between, corescope, need, refusal, run


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(BUNDLED, tmp_path / "rec")


def texts(recording, *selection):
    return [note["text"] for note in answer("note", recording, *selection)["notes"]]


def test_notes_are_listed_by_time_and_selection_and_removed_by_number(copy):
    assert texts(copy) == [] and not list(copy.glob("*.json"))
    corescope("note", copy, "--from", "+3s", "--to", "+4s", "--cpu", 1, "--tid", 7, "--add", "later \x1b[2J")
    corescope("note", copy, "--from", "+1s", "--to", "+2s", "--add", "earlier, 日本語")
    earlier, later = answer("note", copy)["notes"]
    assert later == {"number": 2, "start": pytest.approx(earlier["start"] + 2, abs=1e-5), "cpus": [1], "tids": [7],
                     "end": pytest.approx(earlier["end"] + 2, abs=1e-5), "text": r"later \x1b[2J"}
    assert texts(copy, "--cpu", 0) == texts(copy, "--to", "+2s") == ["earlier, 日本語"]
    assert "CPU 1, thread 7" in corescope("note", copy).stdout
    assert "no note 3" in refusal("note", copy, "--remove", 3)[0]
    assert "no text" in refusal("note", copy, "--add", " ", status=2)[0]
    corescope("note", copy, "--remove", 1)
    assert texts(copy) == [later["text"]] and corescope("info", copy).stderr == ""


def test_writers_at_the_same_time_lose_no_note(copy, start):
    writers = [start(CORESCOPE, "note", copy, "--add", number) for number in range(24)]
    assert [writer.wait() for writer in writers] == [0] * 24
    assert sorted(map(int, texts(copy))) == list(range(24))


@pytest.mark.parametrize("content", ['{"version": 1, "notes": [', '{"version": 2, "notes": []}', "[" * 100_000,
                                     '{"version": 1, "notes": [{"text": "no time"}]}'], ids=range(4))
def test_a_damaged_notebook_is_named_and_left_alone(copy, content):
    (copy / "corescope.notes.json").write_text(content)
    for action in [], ["--add", "more"]:
        assert "corescope.notes.json" in refusal("note", copy, *action)[0]
    assert "has no notes" in corescope("extract", copy, "--context", "-o", copy.parent / "part.cseg").stderr
    assert (copy / "corescope.notes.json").read_text() == content


def test_a_link_in_the_place_of_the_notes_is_not_written_through(copy, tmp_path):
    (tmp_path / "other").touch()
    (copy / "corescope.notes.json").symlink_to(tmp_path / "other")
    assert "cannot write the notes" in refusal("note", copy, "--add", "text")[0]
    assert (tmp_path / "other").read_text() == ""


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_notes_on_an_imported_file_are_as_readable_as_it(tmp_path, mode):
    corescope("export", BUNDLED, "--format", "perf-script", "-o", tmp_path / "perf.txt")
    os.chmod(tmp_path / "perf.txt", mode)
    corescope("note", tmp_path / "perf.txt", "--add", "seen")
    assert stat.S_IMODE((tmp_path / "perf.txt.notes.json").stat().st_mode) == mode
    assert texts(tmp_path / "perf.txt") == ["seen"] and "left out" not in corescope("info", tmp_path).stderr
    assert "no file" in refusal("note", "-", "--add", "seen", input=(tmp_path / "perf.txt").read_text())[0]


def test_an_extract_with_context_carries_the_notes_and_a_plain_one_does_not(copy, tmp_path):
    corescope("note", copy, "--at", "+3s", "--add", "the burst")
    extract, plain = tmp_path / "context.cseg", tmp_path / "plain.cseg"
    corescope("extract", copy, "--at", "+3s", "--cpu", 1, "--context", "-o", extract)
    assert answer("note", extract) == answer("note", copy)
    corescope("extract", extract, "-o", plain)
    assert texts(plain) == [] and not [key for key in answer("info", plain)["facts"] if key.startswith("saved")]
    corescope("note", extract, "--add", "a reply")
    corescope("note", extract, "--remove", 2)
    assert texts(extract) == ["a reply"]


def comparable(value):
    """Without the commands that name the file."""
    if isinstance(value, dict):
        return {key: comparable(one) for key, one in value.items() if key != "next"}
    return [comparable(one) for one in value] if isinstance(value, list) else value


def check_same_answers(recording, selection, extract):
    corescope("extract", recording, *selection, "--context", "-o", extract)
    for command in "explain", "spikes", "diff":
        assert comparable(answer(command, extract, *selection)) == comparable(answer(command, recording, *selection))
    assert comparable(answer("explain", extract)) == comparable(answer("explain", recording, *selection))


@pytest.mark.parametrize("recording", [BUNDLED, STOLEN, WITH_WAITS], ids=lambda path: path.name)
def test_an_extract_with_context_gives_the_same_answers(tmp_path, recording):
    spike = answer("spikes", recording)["spikes"][0]
    for narrower in ["--cpu", spike["cpu"]], ["--comm", spike["process"]]:
        check_same_answers(recording, [*between(spike["start"], spike["end"]), *narrower], tmp_path / "part.cseg")


def test_the_margin_of_an_extract_is_enough_in_a_long_recording(tmp_path):
    need(str(PROGRAMS / "generate"))
    (tmp_path / "rec").mkdir()
    run(PROGRAMS / "generate", tmp_path / "rec", 900)
    whole = answer("info", tmp_path / "rec")
    spike = min(answer("spikes", tmp_path / "rec")["spikes"], key=lambda one: abs(one["start"] - whole["start"] - 450))
    check_same_answers(tmp_path / "rec", [*between(spike["start"], spike["end"]), "--cpu", spike["cpu"]],
                       tmp_path / "part.cseg")
    part = answer("info", tmp_path / "part.cseg")
    assert part["cpus"] == whole["cpus"] and whole["start"] < part["start"] < part["end"] < whole["end"]
