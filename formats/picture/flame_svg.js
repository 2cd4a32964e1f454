"use strict";
const byId = (id) => document.getElementById(id);

// In pre-order: each frame is followed by all that it called. Deeper frames have a smaller y.
const frames = Array.from(byId("frames").children, (element) => ({
  element,
  left: parseFloat(element.getAttribute("x")),
  width: parseFloat(element.getAttribute("width")),
  y: parseFloat(element.getAttribute("y")),
  name: element.querySelector("text").textContent,
}));

function subtreeEnd(index) {
  let end = index + 1;
  while (end < frames.length && frames[end].y < frames[index].y) end++;
  return end;
}

function place(frame, left, width, isAncestor) {
  frame.element.setAttribute("x", `${left}%`);
  frame.element.setAttribute("width", `${width}%`);
  frame.element.classList.toggle("ancestor", isAncestor);
  frame.element.style.display = "";
}

function zoom(index) {
  const focus = frames[index];
  const scale = 100 / (focus.width || 100);
  for (const frame of frames) frame.element.style.display = "none";
  for (const frame of frames.slice(index, subtreeEnd(index))) {
    place(frame, (frame.left - focus.left) * scale, frame.width * scale, false);
  }
  for (let before = index - 1, y = focus.y; before >= 0; before--) {
    if (frames[before].y <= y) continue;
    y = frames[before].y;
    place(frames[before], 0, 100, true);
  }
  byId("reset").setAttribute("visibility", index === 0 ? "hidden" : "visible");
}

function search(text) {
  let pattern;
  try {
    pattern = new RegExp(text);
  } catch (error) {
    byId("search").textContent = `${error.message} (/)`;
    return;
  }
  let matched = 0;
  let countedUntil = 0;
  frames.forEach((frame, index) => {
    const matches = text !== "" && index > 0 && pattern.test(frame.name);
    frame.element.classList.toggle("match", matches);
    if (!matches || index < countedUntil) return;
    matched += frame.width;
    countedUntil = subtreeEnd(index);
  });
  byId("search").textContent = text === "" ? "Search (/)" : `${text}: ${matched.toFixed(1)}% matched (/)`;
}

function ask() {
  const text = prompt("Highlight functions that match this regular expression:");
  if (text !== null) search(text);
}

frames.forEach(({ element }, index) => {
  element.onclick = () => zoom(index);
  element.onmouseover = () => (byId("details").textContent = element.querySelector("title").textContent);
});
byId("search").onclick = ask;
byId("reset").onclick = () => zoom(0);
window.onkeydown = (event) => {
  if (event.key === "Escape") zoom(0);
  if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    ask();
  }
};
