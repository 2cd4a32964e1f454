"""The flame graph as an SVG, in a browser with scripts and without."""

import subprocess

import pytest

from driving import CORESCOPE, corescope, wait_until

LONG = "shop::a_function_with_a_name_that_is_much_too_long_for_its_frame"
# The name, the label, and the boxes of the frame and of the label, for each frame that is drawn.
FRAMES = """Array.from(document.querySelectorAll('#frames > svg:not([display])'), (frame) => [
    frame.dataset.name, frame.querySelector('text').textContent.trim(),
    frame.querySelector('rect').getBoundingClientRect(), frame.querySelector('text').getBoundingClientRect()])"""


def drawn(tmp_path, stacks):
    (tmp_path / "stacks").write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    corescope("flame", tmp_path / "stacks", "-o", tmp_path / "flame.svg")
    return tmp_path / "flame.svg"


def frame(browser, name):
    return browser.one(f'[data-name="{name}"] rect')


@pytest.mark.parametrize("scripts", [True, False])
def test_one_tall_thin_stack_does_not_push_the_rest_out_of_sight(tmp_path, browser, scripts):
    tower = ";".join(f"level{depth}" for depth in range(300))
    browser.open(drawn(tmp_path, {"shop;main;hot": 97, f"shop;{tower}": 3}), scripts=scripts)
    boxes = {name: box for name, _, box, _ in browser.value(FRAMES)}
    assert 0 < boxes["hot"]["top"] < boxes["all"]["bottom"] < 720 and boxes["hot"]["width"] > 1100
    assert browser.texts("#rows") == ["Thin stacks go on for 276 more rows"]
    if scripts:
        browser.click(browser.one("#rows"))
        assert {name: box for name, _, box, _ in browser.value(FRAMES)}["level299"]["top"] > 0


def test_labels_end_in_an_ellipsis_inside_their_frames(tmp_path, browser):
    def labels():
        found = {}
        for name, label, box, text in browser.value(FRAMES):
            assert label in ("", name) or (label.endswith("…") and name.startswith(label[:-1]))
            assert not label or text["right"] <= box["right"]
            found[name] = label
        return found

    path = drawn(tmp_path, {f"shop;{LONG}": 20, "shop;" + "関数の名前" * 9: 10, "shop;rest": 69, "shop;sliver": 1})
    browser.open(path, scripts=False)
    assert labels()[LONG].endswith("…") and labels()["sliver"] == ""
    browser.open(path)
    before = labels()[LONG]
    browser.resize(600, 720)
    wait_until(lambda: browser.texts(f'[data-name="{LONG}"] text') != [before])
    assert 3 < len(labels()[LONG]) < len(before)
    browser.click(frame(browser, LONG))
    assert labels() == {"all": "all", "shop": "shop", LONG: LONG}


def test_a_search_goes_by_the_rules_of_the_window(tmp_path, browser):
    def searched(pattern):
        browser.click(browser.one("#search"))
        browser.driver.switch_to.alert.send_keys(pattern)
        browser.driver.switch_to.alert.accept()
        return browser.texts("#search")[0], browser.value("Array.from(document.querySelectorAll('.match'), "
                                                          "(one) => one.dataset.name)")

    browser.open(drawn(tmp_path, {"shop;Walk;Walk;walk": 30, "shop;walk": 10, "shop;call": 60}))
    assert searched("walk") == ("walk: 40.0% matched (/)", ["Walk", "Walk", "walk", "walk"])
    assert searched("Walk") == ("Walk: 30.0% matched (/)", ["Walk", "Walk"])
    assert searched("all") == ("all: 60.0% matched (/)", ["call"])
    assert searched("w(?=a)") == ("w(?=a): no regular expression: invalid perl operator (/)", [])


def test_a_search_reads_what_re2_reads_and_refuses_the_rest(tmp_path, browser):
    names = ["Walk", "walk2", "a.b", "axb", "op[]", "x{y}", "λx", "a-b", "std::map<int>", "aa", "a b"]
    path = drawn(tmp_path, {f"t;{name}": 1 for name in names})
    browser.open(path)
    for pattern in [r"(?i)WALK", r"(?i:W)alk\d", r"W(?i)ALK", r"(?-i)walk", r"\Qa.b\E", r"a\.b", r"[[:digit:]]", r"[]]",
                    r"[^[:^alpha:]]{4}", r"x{y}", r"\p{Greek}", r"\pL\pN", r"\PL", r"\Aa.*b\z", r"(?P<n>a)x", r"a\-b",
                    r"\<int\>", r"a{2}", r"[a-]b", r"[^a-z]", r"\x{3bb}", r"\141\x61", r"a\sb|^op", r"\bb", r"a+?x",
                    r"[\d.]", r"(a)\1", r"(?<=a)b", r"a(?!b)", r"(a", r"a)", r"[a", r"*a", r"a**", r"\y", r"[z-a]"]:
        expression = pattern if any(letter.isupper() for letter in pattern) else f"(?i){pattern}"
        result = subprocess.run([CORESCOPE, "flame", tmp_path / "stacks", "--format", "folded", "--match", expression],
                                capture_output=True, text=True)
        expected = None if result.returncode else sorted(line[2:-2] for line in result.stdout.splitlines())
        found = browser.value("(() => { try { return arguments[1].filter(nameSearch(arguments[0])).sort(); } "
                              "catch { return null; } })()", pattern, names)
        assert found == expected, pattern
