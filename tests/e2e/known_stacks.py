"""Programs that know their own stacks: `drive` calls step_0, and each step calls only two others.

So a frame with the wrong name shows, and so does one that is missing or too many."""

import collections
import re

STEPS = 150
DEPTH = 28


def callees(step):
    return (7 * step + 1) % STEPS, (11 * step + 4) % STEPS


def steps(template):
    return "".join(template.format(step=step, first=callees(step)[0], second=callees(step)[1]) for step in range(STEPS))


def python_source(seconds):
    """Step N is defined on line 7 N + 1, and makes its calls four and five lines below."""
    return steps("""\
def step_{step}(depth, path):
    total = sum([n * depth for n in range(6)])
    if depth == 0:
        return total
    if path & 1: return step_{first}(depth - 1, path >> 1) + total
    return step_{second}(depth - 1, path >> 1) + total

""") + f"""\
def drive():
    import time
    end, path = time.monotonic() + {seconds}, 1
    while time.monotonic() < end:
        path = (path * 1103515245 + 12345) % 2 ** 31
        step_0({DEPTH}, path)
drive()
"""


def javascript_source(seconds):
    """Each step makes a closure and an object, so that the collector moves things all the time."""
    return "let kept = [];\n" + steps("""\
function step_{step}(depth, path) {{
  let total = 0;
  const helper = n => n * depth;
  for (let n = 0; n < 20; n++) total += helper(n) % 7;
  kept[path & 4095] = {{total, helper}};
  if (depth === 0) return total;
  return (path & 1 ? step_{first}(depth - 1, path >> 1) : step_{second}(depth - 1, path >> 1)) + total;
}}
""") + f"""\
function drive() {{
  for (let path = 1, end = Date.now() + {seconds} * 1000; Date.now() < end;) {{
    path = (Math.imul(path, 1103515245) + 12345) >>> 1;
    step_0({DEPTH}, path);
  }}
}}
drive();
"""


def java_source(seconds):
    return "public class Known {\n  static Object[] kept = new Object[4096];\n" + steps("""\
  static long step_{step}(int depth, int path) {{
    long total = 0;
    for (int n = 0; n < 20; n++) total += n * depth % 7;
    kept[path & 4095] = new long[] {{total}};
    if (depth == 0) return total;
    return ((path & 1) != 0 ? step_{first}(depth - 1, path >> 1) : step_{second}(depth - 1, path >> 1)) + total;
  }}
""") + f"""\
  static void drive() {{
    int path = 1;
    for (long end = System.nanoTime() + (long) ({seconds} * 1e9); System.nanoTime() < end;) {{
      path = (path * 1103515245 + 12345) >>> 1;
      step_0({DEPTH}, path);
    }}
  }}
  public static void main(String[] arguments) {{ drive(); }}
}}
"""


Verdict = collections.namedtuple("Verdict", "stacks whole frames right wrong_stacks")


def judge(stacks):
    """Of the folded stacks that have a step: the share that is whole, and the share of steps that are right.

    A step is right if the frame before it is one that calls it. A frame with no name is not right."""
    total = whole = frames = right = 0
    wrong = collections.Counter()
    for stack, samples in stacks.items():
        names = re.findall(r"(?<=[;.])(drive|step_\d+|\[(?:Python|Java|JavaScript|jit)\])(?= \(|;|$)", stack)
        if not any(name.startswith("step_") for name in names):
            continue
        total += samples
        whole += samples * ("[truncated]" not in stack and "drive" in names)
        for caller, name in zip(names, names[1:]):
            allowed = (0,) if caller == "drive" else callees(int(caller[5:])) if caller.startswith("step_") else ()
            frames += samples
            if name in [f"step_{step}" for step in allowed]:
                right += samples
            else:
                wrong[stack] += samples
    assert total >= 50, stacks
    return Verdict(total, whole / total, frames, right / frames, wrong)
