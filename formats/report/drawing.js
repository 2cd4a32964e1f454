// What the parts of a report share: its data, words for times, canvases and the tooltip.
const byId = (id) => document.getElementById(id);
// report_data.cpp writes this. Times are microseconds, and a span is its start and its end.
const data = JSON.parse(byId("data").textContent);
const nameOf = (number) => data.names[number][0];
const moduleOf = (number) => data.names[number][1];
const colourOf = (number) => data.names[number][2];

// Names reach the page only as text, through this function and through canvases.
function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), {className, textContent: text});
}

function button(text, onclick, className = "") {
  return Object.assign(element("button", className, text), {onclick});
}

const clamp = (value, lowest, highest) => Math.min(highest, Math.max(lowest, value));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function durationText(length) {
  const [size, unit] =
      [[3600e6, "h"], [60e6, "min"], [1e6, "s"], [1e3, "ms"]].find(([one]) => length >= one) ?? [1, "µs"];
  return `${Number((length / size).toPrecision(3))} ${unit}`;
}

// The milliseconds that the recorded host's clock showed, in the zone that the report was made for.
function clockAt(time) {
  const [since, shown] = data.clocks.findLast(([start]) => start <= time) ?? data.clocks[0];
  return shown + (time - since) / 1000;
}

function timeText(time, decimals = 3) {
  if (!data.hasWallClock) return `${(clockAt(time) / 1000).toFixed(decimals)} s`;
  return new Date(Math.floor(clockAt(time) + 0.01)).toISOString().slice(11, decimals === 0 ? 19 : 20 + decimals);
}

const spanText = ([start, end]) => `${timeText(start)} for ${durationText(end - start)}`;

// Gives the canvas its height, and a pen that takes the page's pixels on any screen.
function penFor(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  // Phones refuse a canvas of more than 16 million pixels.
  const scale = Math.min(devicePixelRatio, Math.sqrt(12e6 / Math.max(1, width * height)));
  canvas.width = Math.round(width * scale);
  canvas.height = Math.round(height * scale);
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  return [pen, width];
}

function fill(pen, colour, left, top, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(left, top, width, height);
}

// Diagonal lines, which mean everywhere that something is not known.
function hatching(pen, colour) {
  const tile = Object.assign(element("canvas"), {width: 6, height: 6});
  const lines = tile.getContext("2d");
  for (let step = 0; step < 6; step++) fill(lines, colour, step, 5 - step, 1.5, 1);
  return pen.createPattern(tile, "repeat");
}

// Each entry is a label, and a function that paints its swatch from a pen and a width.
function drawLegend(container, entries) {
  container.replaceChildren();
  for (const [label, paint, className] of entries) {
    const swatch = element("canvas", className);
    container.appendChild(element("span", "", label)).prepend(swatch);
    paint(...penFor(swatch, 12));
  }
}

// Round times, with their labels below `top`.
function drawAxis(pen, [start, end], left, width, top) {
  const DAY = 86400e3;
  // Within a second, the labels have more decimals.
  const labelRoom = end - start < 1e6 ? 96 : 72;
  const least = ((end - start) / 1000) * (labelRoom / width);
  const steps = [
    1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 15, 30].flatMap((one) => [one * 1e3, one * 60e3]),
    ...[1, 2, 3, 6, 12].map((hours) => hours * 3600e3)
  ].sort((one, other) => one - other);
  const step = steps.find((one) => one >= least) ?? Math.ceil(least / DAY) * DAY;
  const decimals = step >= 1000 ? 0 : step >= 100 ? 1 : step >= 10 ? 2 : 3;
  for (let time = start + 1000 * (Math.ceil(clockAt(start) / step) * step - clockAt(start)); time <= end;
       time += 1000 * step) {
    const x = left + ((time - start) / (end - start)) * width;
    const isMidnight = data.hasWallClock && step >= 3600e3 && (step >= DAY || Math.round(clockAt(time)) % DAY === 0);
    const label = isMidnight ? new Date(clockAt(time) + 1).toISOString().slice(0, 10) : timeText(time, decimals);
    fill(pen, themeColour("dim"), Math.round(x), top, 1, 4);
    const half = pen.measureText(label).width / 2;
    if (x - half >= 0 && x + half <= left + width) pen.fillText(label, x - half, top + 12);
  }
}

// A bar for the report's own time, and one for each note and mark, in the 8 pixels below `top`.
function drawSelectionAndNotes(pen, [start, end], left, width, top) {
  const bar = (span, colour, y) => {
    if (span[1] < start || span[0] > end) return;
    const [from, to] = span.map((time) => left + clamp((time - start) / (end - start), 0, 1) * width);
    fill(pen, colour, from, y, Math.max(3, to - from), 3);
  };
  bar(data.moments[0].span, themeColour("accent"), top);
  for (const {span, isMark} of data.notes) bar(span, themeColour(isMark ? "dim" : "note"), top + 4);
}

// Lines for a tooltip. `slack` is the time that a few pixels stand for.
function notesAt(time, slack) {
  const MOST_IN_A_TIP = 3;
  return data.notes.filter(({span}) => span[0] - slack <= time && time <= span[1] + slack)
      .slice(0, MOST_IN_A_TIP)
      .map(({text, isMark}) => `${isMark ? "Mark" : "Note"}: ${text}`);
}

// `describe` gives the text for a pointer event, or nothing. A finger has no tooltip, and gets the details by a tap.
function addTooltip(target, describe) {
  const tip = byId("tip");
  target.addEventListener("pointermove", (event) => {
    const text = event.pointerType === "touch" ? "" : describe(event);
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    tip.style.left = "0";
    const fitsBelow = event.clientY + 24 + tip.offsetHeight < innerHeight;
    tip.style.left = `${clamp(event.clientX + 12, 0, document.documentElement.clientWidth - tip.offsetWidth - 4)}px`;
    tip.style.top = `${fitsBelow ? event.clientY + 18 : event.clientY - tip.offsetHeight - 8}px`;
  });
  for (const kind of ["pointerleave", "click"]) target.addEventListener(kind, () => (tip.hidden = true));
}

// A row of buttons of which one is pressed.
function drawChoice(container, labels, chosen, choose) {
  const hadFocus = container.contains(document.activeElement);
  container.replaceChildren(...labels.map((label, place) => {
    const one = button(label, () => choose(place));
    one.setAttribute("aria-pressed", place === chosen);
    return one;
  }));
  if (hadFocus) container.children[chosen].focus({preventScroll: true});
}
