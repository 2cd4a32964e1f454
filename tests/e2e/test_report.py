"""`corescope report`, read in a browser with real clicks."""

import html
import random
import re
import shutil

import pytest

from driving import (BUNDLED, PROGRAMS, ROOT, STOLEN, WITH_WAITS, answer, between, corescope, need, refusal, run,
                     wait_until)

SEEDS = ROOT / "tests/fuzz/seeds/import"
MOST_BYTES = 5_000_000


def report(tmp_path, *arguments):
    corescope("report", *arguments, "-o", tmp_path / "incident.html")
    return tmp_path / "incident.html"


def labelled(browser, selector, text):
    return browser.value("Array.from(document.querySelectorAll(arguments[0])).find((one) => one.textContent === "
                         "arguments[1])", selector, text)


def text_of(browser, selector):
    return browser.one(selector).text


def colours_of(browser, canvas):
    return browser.value("new Set(new Uint32Array(arguments[0].getContext('2d').getImageData(0, 0, arguments[0].width, "
                         "arguments[0].height).data.buffer)).size", canvas)


def place_in_timeline(browser, track, test):
    """Where the longest stretch of a track that passes the test is, in shares of its canvas."""
    return browser.value(f"""(() => {{
        const track = timeline.tracks[arguments[0]];
        const {{ span }} = track.stretches.filter((one) => {test})
            .sort((a, b) => b.span[1] - b.span[0] - a.span[1] + a.span[0])[0];
        return [track.canvas, timeline.xOf((span[0] + span[1]) / 2) / timeline.width, 10 / track.canvas.clientHeight];
    }})()""", track)


def test_it_tells_what_explain_does_and_its_command_selects_the_same(tmp_path, browser):
    explained = answer("explain", STOLEN)
    browser.open(report(tmp_path, STOLEN), scripts=False)
    assert text_of(browser, "h1") == explained["summary"] and browser.one(".unscripted").is_displayed()
    assert browser.texts(".findings p:first-child") == [
        re.sub("`(corescope [^`]*)`", r"\1", finding["summary"]) for finding in explained["findings"]]
    assert text_of(browser, ".findings .badge.found + b") == "stolen core"
    program, command, *selection = text_of(browser, "#command").split()
    assert (program, command) == ("corescope", "view")
    selected = answer("flame", *selection)
    assert (selected["start"], selected["end"]) == pytest.approx((explained["start"], explained["end"]), abs=2e-6)
    browser.open(tmp_path / "incident.html")
    assert text_of(browser, "#graph-summary").startswith(f"{selected['samples']:,} samples")


def test_a_click_on_a_spike_gives_its_flame_graph(tmp_path, browser):
    browser.open(report(tmp_path, BUNDLED))
    whole, info = text_of(browser, "#graph-summary"), answer("info", BUNDLED)
    spikes = answer("spikes", BUNDLED)["spikes"]
    assert len(spikes) > 1 and colours_of(browser, browser.one("#heat")) > 5
    for number, spike in enumerate(spikes[:2], 1):
        across = ((spike["start"] + spike["end"]) / 2 - info["start"]) / (info["end"] - info["start"])
        size = browser.one("#heat").size
        browser.click(browser.one("#heat"), (44 + across * (size["width"] - 44)) / size["width"],
                      (info["cpus"].index(spike["cpu"]) + 0.5) * 34 / size["height"])
        assert text_of(browser, "#stacks-heading") == f"Stacks of spike {number}"
        assert spike["function"] in browser.texts("#flame .telling")
        samples = answer("flame", *text_of(browser, "#spike-command code").split()[2:])["samples"]
        assert text_of(browser, "#graph-summary").startswith(f"{samples} samples")
    browser.click(browser.one("#back"))
    assert text_of(browser, "#graph-summary") == whole
    for way, number in ('.spike[data-moment="2"]', 2), ('#heat-pins [aria-label="Spike 1"]', 1):
        browser.click(browser.one(way))
        assert text_of(browser, "#stacks-heading") == f"Stacks of spike {number}"


def test_a_flame_graph_zooms_and_searches(tmp_path, browser):
    (tmp_path / "stacks").write_text("shop;main;Walk;Walk 30\nshop;main;walk 10\nshop;call 60\n")
    browser.open(report(tmp_path, tmp_path / "stacks"))
    for pattern, result in ("walk", "40.0% matched"), ("Walk", "30.0% matched"), ("all", "60.0% matched"), (
            "(", "no regular expression: missing )"):
        browser.one("#search").clear()
        browser.one("#search").send_keys(pattern)
        assert text_of(browser, "#matched") == result
    browser.click(labelled(browser, "#flame div", "walk"))
    assert sorted(browser.texts("#flame div")) == ["all", "main", "shop", "walk"]
    assert labelled(browser, "#flame div", "walk").size["width"] == browser.one("#flame").size["width"]
    assert text_of(browser, "#flame-details") == "walk\n10.00%, 10 samples"
    browser.click(browser.one("#flame-reset"))
    browser.click(browser.one("#functions button"))
    assert browser.texts("#flame .match") == ["call"]


def test_a_wait_opens_on_its_stacks_and_has_a_difference(tmp_path, browser):
    browser.open(report(tmp_path, WITH_WAITS))
    function = answer("explain", WITH_WAITS)["cause"]["function"]
    assert text_of(browser, '#graph-choice [aria-pressed="true"]') == "Waiting"
    assert function in browser.texts("#flame .telling")
    browser.click(labelled(browser, "#graph-choice button", "Waiting vs usual"))
    browser.click(labelled(browser, "#flame div", function))
    assert re.search(r"to [\d.]+ ms/s, \+[1-9]", text_of(browser, "#flame-details"))


def test_the_timeline_zooms_opens_a_thread_and_follows_a_waker(tmp_path, browser):
    wait = next(wait for wait in answer("waits", WITH_WAITS, "--reason", "lock")["waits"]
                if wait["waker"] and wait["waker"]["tid"] > 0)
    browser.open(report(tmp_path, WITH_WAITS, *between(wait["start"], wait["end"]), "--pid", wait["pid"]))
    titles = browser.texts(".track button b")
    track = titles.index(f"{wait['comm']} {wait['tid']}")
    browser.click(*place_in_timeline(browser, track, "one.waker"))
    waker = f"{wait['waker']['comm']} {wait['waker']['tid']}"
    assert "waiting for a lock" in text_of(browser, "#time-details")
    assert f"woken by {waker}" in text_of(browser, "#time-details") and browser.one("#wakeup").is_displayed()
    browser.click(labelled(browser, "#time-details button", "Follow the waker"))
    assert text_of(browser, "#time-details").startswith(waker)

    canvas = browser.value("timeline.tracks[arguments[0]].canvas", titles.index(waker))
    opened = canvas.size["height"]
    browser.click(labelled(browser, ".track button b", waker))
    assert canvas.size["height"] < opened and colours_of(browser, canvas) > 1
    start, end = browser.value("timeline.view")
    browser.drag(canvas, 0.25, 0.5)
    assert browser.value("timeline.view") == pytest.approx([start + (end - start) * part for part in (0.25, 0.5)],
                                                           abs=(end - start) / 300)
    browser.click(browser.one("#time-reset"))
    assert browser.value("timeline.view") == [start, end]


def test_names_and_notes_stay_text_and_nothing_is_fetched(tmp_path, browser):
    names = ["</script><img src=x onerror=alert(1)>", "<!--<script>", "\"'&amp;{{script}}", "`corescope <b>`"]
    text = "".join(f"<i>x 7/7 [000] {100 + tick / 100:.6f}: 10000000 cpu-clock:\n"
                   + "".join(f"\t1 {name} (/<u>)\n" for name in names) + "\n" if 900 <= tick < 1100 else
                   f"swapper 0/0 [000] {100 + tick / 100:.6f}: 10000000 cpu-clock:\n\t1 do_idle ([kernel.kallsyms])\n\n"
                   for tick in range(2000))
    recording = tmp_path / "<s>.txt"
    recording.write_text(text)
    corescope("note", recording, "--add", names[0])
    browser.open(report(tmp_path, recording))
    assert set(names) | {"<i>x"} <= set(browser.texts("#flame div")) and set(names) <= set(browser.texts(".stack li"))
    assert "<i>x" in text_of(browser, "h1") and "<s>.txt" in text_of(browser, "#command")
    assert browser.texts("#notes p") == names[:1]
    browser.click(labelled(browser, "#flame div", names[0]))
    assert browser.value("document.querySelectorAll('img, i, u, s, code b').length") == 0
    assert browser.value("[document.scripts.length, performance.getEntriesByType('resource').length]") == [2, 0]
    assert browser.errors() == []
    browser.value("document.body.append(Object.assign(document.createElement('img'), {src: 'other.png'}))")
    assert "Content Security Policy" in wait_until(browser.errors)[0]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_phone_in_light_and_dark(tmp_path, browser, scheme):
    def is_dark():
        page, text = (int(re.search(r"\d+", browser.one("body").value_of_css_property(name))[0])
                      for name in ("background-color", "color"))
        assert abs(page - text) > 180
        return page < text

    browser.open(report(tmp_path, STOLEN), 360, 740, scheme)
    for summary in browser.value("document.querySelectorAll('summary')"):
        browser.click(summary)
    assert browser.value("document.documentElement.scrollWidth") <= 360 and browser.one("#flame").size["width"] > 290
    assert is_dark() == (scheme == "dark")
    browser.click(browser.one("#theme"))
    assert is_dark() != (scheme == "dark")


@pytest.mark.parametrize("recording, sections, tab, reason", [
    (BUNDLED, ["#cpus", "#timeline"], "Waiting", "no waits"),
    (SEEDS / "stacks.folded", [], "Running vs usual", "has no times"),
    (SEEDS / "mpstat.txt", ["#cpus"], "Running", "only counters")], ids=["no waits", "no times", "counters"])
def test_a_view_that_the_recording_cannot_give_says_why(tmp_path, browser, recording, sections, tab, reason):
    browser.open(report(tmp_path, recording))
    assert [name for name in ("#cpus", "#timeline") if browser.one(name).is_displayed()] == sections
    browser.click(labelled(browser, "#graph-choice button", tab))
    assert reason in text_of(browser, "#graph-summary") and not browser.texts("#flame div")


def test_losses_and_damaged_notes_are_told(tmp_path):
    recording = shutil.copytree(ROOT / "tests/recordings/v1", tmp_path / "rec")
    (recording / "corescope.notes.json").write_text("{")
    page = html.unescape(report(tmp_path, recording, "--from", "+0s").read_text())
    losses = page[page.index('<section id="losses">'):page.index('<section id="open">')]
    assert "samples lost (ring_full)" in losses and "corescope.notes.json are damaged" in losses
    assert "being read" in refusal("report", recording, "-o", next(recording.glob("*.cseg")))[0]


def test_the_report_of_an_extract_is_about_its_saved_selection(tmp_path):
    corescope("extract", BUNDLED, "--at", "+3s", "--cpu", 1, "--context", "-o", tmp_path / "part.cseg")
    titles = [re.search("<title>(.*)</title>", report(tmp_path, *arguments).read_text())[1]
              for arguments in ([tmp_path / "part.cseg"], [BUNDLED, "--at", "+3s", "--cpu", 1])]
    assert titles[0] == titles[1] and "CPU 1" in titles[0]


def test_a_report_of_endless_names_stays_small_and_says_what_it_left_out(tmp_path, browser):
    chance = random.Random(1)
    with (tmp_path / "perf.txt").open("w") as out:
        for tick in range(6000):
            for cpu in range(4):
                if (tick // 30 + 3 * cpu) % 13 != 0:
                    out.write(f"swapper 0/0 [{cpu:03}] {100 + tick / 100:.6f}: 10000000 cpu-clock:\n\t1 idle (/x)\n\n")
                    continue
                frames = "".join(f"\t1 {chance.getrandbits(40):x}{'<' * 300} (/x)\n" for _ in range(20))
                out.write(f"t{cpu} {cpu + 1} [{cpu:03}] {100 + tick / 100:.6f}: 10000000 cpu-clock:\n{frames}\n")
    path = report(tmp_path, tmp_path / "perf.txt", "--from", "+0s")
    assert path.stat().st_size < MOST_BYTES
    browser.open(path)
    assert "Left out for lack of room" in text_of(browser, "#flame-legend")
    assert "lesser spikes" in text_of(browser, "#left-out")


def test_a_report_of_96_cpus_has_a_closer_heatmap_and_stays_small(tmp_path, browser):
    need(str(PROGRAMS / "generate"))
    (tmp_path / "rec").mkdir()
    run(PROGRAMS / "generate", tmp_path / "rec", 360)
    path = report(tmp_path, tmp_path / "rec")
    assert path.stat().st_size < MOST_BYTES
    browser.open(path)
    start, end = browser.value("heatmap.map.span")
    browser.click(browser.one("#heat-choice :first-child"))
    whole = browser.value("heatmap.map.span")
    assert end - start < (whole[1] - whole[0]) / 4 and browser.value("heatmap.map.rows.length") == 96
