// Shortens labels between their letters, for the SVG and the report.
"use strict";

// `measure` gives the width of a text. The result is empty if not even two letters fit.
function fittedLabel(text, room, measure) {
  const FEWEST_LETTERS = 2;
  if (room < measure("ii…")) return text.length <= FEWEST_LETTERS && measure(text) <= room ? text : "";
  if (measure(text) <= room) return text;
  const letters = Array.from(text);
  const cut = (count) => `${letters.slice(0, count).join("")}…`;
  let [fits, tooMany] = [0, letters.length];
  while (tooMany - fits > 1) {
    const middle = (fits + tooMany) >> 1;
    if (measure(cut(middle)) <= room) fits = middle;
    else tooMany = middle;
  }
  return fits < FEWEST_LETTERS ? "" : cut(fits);
}
