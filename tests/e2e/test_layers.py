"""The order within analysis/, which the build cannot check since it is one library."""

import re

from driving import ROOT

ORDER = [["notes"], ["import"], ["recording"], ["reading"], ["sources", "query"], ["counters", "waits"], ["views"],
         ["tables", "spikes"], ["replay"], ["explain", "export"], ["timeline"]]
SOURCES = sorted((ROOT / "analysis").glob("*/*"))


def test_a_folder_of_analysis_includes_only_those_before_it():
    rank = {folder: place for place, folders in enumerate(ORDER) for folder in folders}
    assert {path.parent.name for path in SOURCES} == set(rank)
    for path in SOURCES:
        for included in re.findall(r'#include "analysis/(\w+)/', path.read_text()):
            assert included == path.parent.name or rank[included] < rank[path.parent.name], (path, included)


def test_analysis_spells_none_of_our_flags_or_commands():
    for path in SOURCES:
        for text in re.findall(r'"(?:[^"\\\n]|\\.)*"', path.read_text()):
            # Other programs' commands stand between backticks.
            ours = re.sub(r"`(perf|mpstat|sar|node) [^`]*`", "", text)
            assert not re.search(r"`corescope|(?<![\w-])--[a-z]", ours), path
