// Zoom, search and labels of the SVG. It comes after name_search.js and fitted_label.js.
"use strict";
const byId = (id) => document.getElementById(id);
const picture = document.documentElement;
const graph = byId("frames");
// flame_svg.cpp explains each of these.
const {row, pad, footer, fewestRows, headroom, bulk, opensOn, isPartial} = JSON.parse(graph.dataset.layout);

// In pre-order: each frame is followed by all that it called. `left` and `width` are shares of the root.
const frames = Array.from(graph.children, (element) => {
  const [depth, left, width] = element.dataset.place.split(" ").map(Number);
  return {element, depth, left, width, name: element.dataset.name, label: element.querySelector("text")};
});
let zoomed = opensOn;
let showsAllRows = false;

const ruler = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas").getContext("2d");
ruler.font = `${getComputedStyle(frames[0].label).fontSize} ${getComputedStyle(frames[0].label).fontFamily}`;

function subtreeEnd(index) {
  let end = index + 1;
  while (end < frames.length && frames[end].depth > frames[index].depth) end++;
  return end;
}

function ancestorsOf(index) {
  const found = [];
  for (let before = index - 1, depth = frames[index].depth; before >= 0; before--) {
    if (frames[before].depth >= depth) continue;
    depth = frames[before].depth;
    found.push(frames[before]);
  }
  return found;
}

// How many rows the frames have, and how many of those the picture opens with.
function rowsOf(inside) {
  const covered = [];
  for (const {depth, width} of inside) covered[depth] = (covered[depth] ?? 0) + width;
  const bulkRows = covered.findLastIndex((width) => width >= bulk * inside[0].width) + 1;
  return [covered.length, Math.min(covered.length, Math.max(fewestRows, bulkRows + headroom))];
}

function draw() {
  const inside = frames.slice(zoomed, subtreeEnd(zoomed));
  const [allRows, usualRows] = rowsOf(inside);
  const rows = showsAllRows ? allRows : usualRows;
  const bottom = graph.y.baseVal.value + rows * row;
  graph.setAttribute("height", rows * row);
  picture.setAttribute("height", bottom + footer);
  byId("footer").setAttribute("y", bottom);
  const pixels = graph.width.baseVal.value;
  const place = (frame, left, width, isAncestor) => {
    frame.element.setAttribute("x", `${100 * left}%`);
    frame.element.setAttribute("width", `${100 * width}%`);
    frame.element.setAttribute("y", (rows - 1 - frame.depth) * row);
    frame.element.classList.toggle("ancestor", isAncestor);
    frame.element.removeAttribute("display");
    const room = width * pixels - 2 * pad;
    frame.label.textContent = room > 0 ? fittedLabel(frame.name, room, (text) => ruler.measureText(text).width) : "";
  };
  for (const frame of frames) frame.element.setAttribute("display", "none");
  const whole = inside[0].width || 1;
  for (const frame of inside) place(frame, (frame.left - inside[0].left) / whole, frame.width / whole, false);
  for (const frame of ancestorsOf(zoomed)) place(frame, 0, 1, true);
  byId("reset").setAttribute("visibility", zoomed === 0 ? "hidden" : "visible");
  byId("rows").setAttribute("visibility", allRows === usualRows ? "hidden" : "visible");
  byId("rows").textContent =
      showsAllRows ? "Cut the thin stacks short" : `Thin stacks go on for ${allRows - rows} more rows`;
}

function zoom(index) {
  zoomed = index;
  draw();
}

function search(pattern) {
  let matches = () => false;
  let fault = "";
  try {
    matches = nameSearch(pattern);
  } catch (error) {
    fault = searchFault(error);
  }
  let matched = 0;
  let countedUntil = 0;
  frames.forEach((frame, index) => {
    const isMatch = index > 0 && matches(frame.name);
    frame.element.classList.toggle("match", isMatch);
    if (!isMatch || index < countedUntil) return;
    matched += frame.width;
    countedUntil = subtreeEnd(index);
  });
  const result = fault || `${isPartial ? "at least " : ""}${(100 * matched).toFixed(1)}% matched`;
  byId("search").textContent = pattern === "" ? "Search (/)" : `${pattern}: ${result} (/)`;
}

function ask() {
  const pattern = prompt("Highlight functions that match this RE2 expression. Case matters if it has a capital.");
  if (pattern !== null) search(pattern);
}

frames.forEach(({element}, index) => {
  element.onclick = () => zoom(index);
  element.onmouseover = () => (byId("details").textContent = element.querySelector("title").textContent);
});
byId("search").onclick = ask;
byId("reset").onclick = () => zoom(0);
byId("rows").onclick = () => {
  showsAllRows = !showsAllRows;
  draw();
};
window.onkeydown = (event) => {
  if (event.key === "Escape") zoom(0);
  if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    ask();
  }
};
window.onresize = draw;
// The fixed width was for viewers that cannot fit the labels again.
picture.removeAttribute("viewBox");
draw();
