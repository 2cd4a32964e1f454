"""Whether `diff` tells a change from chance."""

import pathlib
import subprocess

from measuring import CORESCOPE, answer, report

ROUNDS = 3
REAL_PROGRAMS = {
    "sqlite3": "sqlite3 :memory: 'create table t as select hex(randomblob(20)) s from generate_series(1, 2000000); "
               "create index i on t (s); select count(distinct substr(s, 9, 5)) from t'",
    "python3": "/usr/bin/python3 -c 'import ast, pathlib\nfor _ in 1, 2, 3:\n"
               "  for path in sorted(pathlib.Path(ast.__file__).parent.glob(\"*.py\")): "
               "ast.unparse(ast.parse(path.read_text()))'",
    "g++": "echo '#include <regex>\nint main() { std::regex r(\"a\"); }' | g++ -O2 -xc++ -c -o /dev/null -",
}
STEPS = (30, 25, 15, 10, 10, 5, 5)
STEPPING = """
unsigned long total;
%s
int main(void) { for (int request = 0; request < 100000; request++) { %s } }
"""


def recorded(folder: pathlib.Path, name: str, command: str) -> pathlib.Path:
    subprocess.run([CORESCOPE, "record", "-q", "-o", folder / name, "--", "sh", "-c", command], check=True,
                   stdout=subprocess.DEVNULL)
    return folder / name


def stepping(folder: pathlib.Path, name: str, slower: int | None) -> pathlib.Path:
    """A program of seven functions, of which one may do a fifth more work."""
    functions = "".join(
        f"__attribute__((noipa)) void step_{step}(void) {{ unsigned long sum = total; for (int n = 0; n < "
        f"{share * (6000 if step == slower else 5000)}; n++) sum = sum * sum + {step + 1}; total = sum; }}\n"
        for step, share in enumerate(STEPS))
    calls = "".join(f"step_{step}();" for step in range(len(STEPS)))
    subprocess.run(["gcc", "-O2", "-xc", "-o", folder / "shop", "-"], input=STEPPING % (functions, calls), text=True,
                   check=True)
    return recorded(folder, name, f"exec {folder}/shop")


def diff_chance(folder: pathlib.Path) -> None:
    """Runs of one build of sqlite3, Python and g++, and builds in which one function is a fifth slower"""
    pairs = noisy = 0
    for name, command in REAL_PROGRAMS.items():
        runs = [recorded(folder, f"{name}-{number}", command) for number in range(ROUNDS)]
        for place, before in enumerate(runs):
            pairs += 1
            noisy += any(row["significant"] for row in answer("diff", before, runs[place - 1])["functions"])
    report(f"of {pairs} pairs of runs of one build: with a significant function", noisy, "", at_most=0)
    before = stepping(folder, "before", None)
    afters = [stepping(folder, f"slower-{step}", step) for step in range(ROUNDS)]
    firsts = [answer("diff", before, after)["functions"][0] for after in afters]
    right = [row for step, row in enumerate(firsts) if row["function"] == f"step_{step}"]
    report(f"of {ROUNDS} builds: the slower function is first", len(right), "", at_least=ROUNDS)
    report("and significant", sum(row["significant"] for row in right), "")
    report("samples of a run", answer("info", before)["samples"], "")


BENCHMARKS = [diff_chance]
