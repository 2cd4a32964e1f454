// A track for each thread, with its states and its calls, and counters on the same axis.
class TimelineView {
  static STRIP = 20;
  static ROW = 16;

  constructor() {
    this.whole = this.view = data.timeline.span;
    // Only the first thread starts with its calls, so that the others stay in sight.
    this.tracks = data.timeline.tracks.map((track, place) => this.addTrack(track, place === 0));
    this.counters = data.timeline.counters.map((counter) => this.addCounter(counter));
    const move = (shift, scale) => () => {
      const [start, end] = this.view;
      const middle = (start + end) / 2 + shift * (end - start);
      this.showTime([middle - (scale * (end - start)) / 2, middle + (scale * (end - start)) / 2]);
    };
    byId("time-earlier").onclick = move(-0.4, 1);
    byId("time-later").onclick = move(0.4, 1);
    byId("time-in").onclick = move(0, 0.5);
    byId("time-out").onclick = move(0, 2);
    byId("time-reset").onclick = () => this.showTime(this.whole);
    addTooltip(byId("time-axis"), ({offsetX}) => {
      const time = this.timeAt(offsetX);
      return [timeText(time), ...notesAt(time, this.timeAt(3) - this.view[0])].join("\n");
    });
  }

  xOf(time) {
    return ((time - this.view[0]) / (this.view[1] - this.view[0])) * this.width;
  }

  timeAt(x) {
    return this.view[0] + (x / this.width) * (this.view[1] - this.view[0]);
  }

  showTime([start, end]) {
    const SHORTEST = 5000;
    const length = Math.min(Math.max(end - start, SHORTEST), this.whole[1] - this.whole[0]);
    const from = clamp(start, this.whole[0], this.whole[1] - length);
    this.view = [from, from + length];
    this.draw();
  }

  // A canvas below its heading. A drag on it zooms, and anything shorter is a click.
  addRow(heading, describe, click) {
    const LEAST_DRAG = 6;
    const canvas = element("canvas");
    byId("tracks").appendChild(element("div", "track")).append(heading, canvas);
    const band = byId("time-drag");
    let from;
    const endDrag = () => {
      from = undefined;
      band.hidden = true;
    };
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      from = event.offsetX;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (from === undefined) return;
      const to = clamp(event.offsetX, 0, this.width);
      band.hidden = Math.abs(to - from) < LEAST_DRAG;
      band.style.left = `${Math.min(from, to)}px`;
      band.style.width = `${Math.abs(to - from)}px`;
    };
    canvas.onpointerup = (event) => {
      if (from === undefined) return;
      const edges = [from, clamp(event.offsetX, 0, this.width)].sort((one, other) => one - other);
      endDrag();
      if (edges[1] - edges[0] < LEAST_DRAG) click(event);
      else this.showTime(edges.map((x) => this.timeAt(x)));
    };
    canvas.onpointercancel = endDrag;
    addTooltip(canvas, describe);
    return canvas;
  }

  addTrack(source, isOpen) {
    const track = {
      ...source,
      isOpen,
      stretches: source.stretches.map(([start, end, kind, label, percent, stack, waker, wakersTrack, wakersStack]) => ({
                                        span: [start, end],
                                        kind: data.stretchKinds[kind],
                                        label,
                                        percent,
                                        stack,
                                        waker,
                                        wakersTrack,
                                        wakersStack
                                      })),
      calls: source.calls.map(([start, end, depth, name]) => ({span: [start, end], depth, name})),
    };
    track.heading = button("", () => {
      track.isOpen = !track.isOpen;
      this.draw();
    });
    track.heading.append(element("b", "", track.title));
    const isToBlame = track.part === "cause" || track.part === "blocker";
    if (track.part) track.heading.append(element("span", isToBlame ? "badge found" : "badge", track.part));
    track.heading.append(element("span", "dim", track.owner));
    track.canvas = this.addRow(
        track.heading, (event) => this.describe(track, this.itemAt(track, event)),
        (event) => this.select(track, this.itemAt(track, event)));
    return track;
  }

  addCounter(counter) {
    const known = counter.values.filter((value) => value !== null);
    const [lowest, highest] = [Math.min(0, ...known), Math.max(0, ...known)];
    const text = (value) => `${value.toLocaleString("en", {maximumSignificantDigits: 3})}${counter.unit}`;
    const describe = ({offsetX}) => {
      const time = this.timeAt(offsetX);
      const value =
          counter.values[data.timeline.columns.findIndex(([start, end]) => start <= time && time < end)] ?? null;
      return `${counter.name}\n${value === null ? "not recorded" : text(value)} at ${timeText(time)}`;
    };
    const heading = element("div");
    heading.append(element("b", "", counter.name), element("span", "dim", `up to ${text(highest)}`));
    const canvas = this.addRow(heading, describe, (event) => (byId("time-details").textContent = describe(event)));
    return {...counter, lowest, highest, canvas};
  }

  itemAt(track, {offsetX, offsetY}) {
    const depth = Math.floor((offsetY - TimelineView.STRIP - 2) / TimelineView.ROW);
    const items = depth < 0 ? track.stretches : track.calls.filter((call) => call.depth === depth);
    const within = (slack) =>
        items.findLast(({span}) => this.xOf(span[0]) - slack <= offsetX && offsetX <= this.xOf(span[1]) + slack);
    return within(0) ?? within(3);
  }

  describe(track, item) {
    if (!item) return "";
    if (!item.kind)
      return `${nameOf(item.name)}\n${spanText(item.span)}${moduleOf(item.name) && `, in ${moduleOf(item.name)}`}`;
    const stackText = (names) => names.map(nameOf).reverse().join(" < ");
    const lines = [
      `${track.title}: ${item.label}${item.percent < 100 ? `, for ${item.percent}% of this time` : ""}`,
      spanText(item.span)
    ];
    if (item.stack?.length) lines.push(`in ${stackText(item.stack)}`);
    if (item.waker)
      lines.push(`woken by ${item.waker}${item.wakersStack.length ? ` in ${stackText(item.wakersStack)}` : ""}`);
    return lines.join("\n");
  }

  select(track, item) {
    this.selected = item && {track, item};
    const details = byId("time-details");
    details.textContent = this.describe(track, item);
    const waker = this.tracks[item?.wakersTrack];
    if (item) details.append(button("Zoom to it", () => this.showTime(item.span)));
    if (waker) details.append(button("Follow the waker", () => this.follow(waker, item.span[1])));
    this.draw();
  }

  // Goes to what the waker did last, which for a holder of a lock is often a wait of its own.
  follow(waker, time) {
    waker.isOpen = true;
    const earlier = waker.stretches.filter(({span}) => span[0] < time);
    const waited = this.selected.item.span;
    const overlap = ({span}) => Math.min(span[1], time) - Math.max(span[0], waited[0]);
    const most = earlier.reduce((best, one) => (overlap(one) > overlap(best) ? one : best), earlier[0]);
    if (most) this.select(waker, most);
    else this.draw();
    waker.heading.scrollIntoView({block: "center"});
  }

  // Draws the part of a span that is in view, with as much of the label as fits.
  bar(pen, span, top, height, paint, label = "", ink = data.colours.label) {
    const left = Math.max(0, this.xOf(span[0]));
    const width = Math.min(this.width, this.xOf(span[1])) - left;
    if (width <= 0) return;
    fill(pen, paint, left, top, width > 3 ? width - 0.5 : Math.max(width, 0.7), height);
    if (width < 20 || !label) return;
    pen.fillStyle = ink;
    pen.fillText(
        fittedLabel(label, width - 8, (text) => pen.measureText(text).width), left + 4, top + height / 2 + 0.5);
  }

  // Like items with less than two pixels between them become one. A busy thread would otherwise be a barcode.
  joined(items, keyOf) {
    const slack = this.timeAt(2) - this.view[0];
    const latest = new Map();
    const result = [];
    for (const item of items) {
      if (item.span[1] <= this.view[0] || item.span[0] >= this.view[1]) continue;
      const last = latest.get(keyOf(item));
      const length = item.span[1] - item.span[0];
      if (last && item.span[0] - last.span[1] < slack) {
        last.span = [last.span[0], Math.max(last.span[1], item.span[1])];
        last.covered += length;
      } else {
        result.push({...item, covered: length});
        latest.set(keyOf(item), result.at(-1));
      }
    }
    // The wide ones come last, so that no sliver lies over a label.
    return result.sort((one, other) => one.covered - other.covered);
  }

  paintsFor(pen, running) {
    return {
      running,
      runnable: data.colours.runnable,
      waiting: themeColour("waiting"),
      idle: themeColour("idle"),
      hole: hatching(pen, data.colours.noTicks)
    };
  }

  drawTrack(track) {
    const {STRIP, ROW} = TimelineView;
    const calls = track.isOpen ? this.joined(track.calls, ({depth, name}) => `${depth} ${name}`) : [];
    // A sliver may be very deep, and would leave rows that look empty.
    const widest = calls.reduce((most, {span}) => Math.max(most, this.xOf(span[1]) - this.xOf(span[0])), 0);
    const rows = calls.reduce(
        (most, {span, depth}) =>
            (this.xOf(span[1]) - this.xOf(span[0]) >= Math.min(8, widest) ? Math.max(most, depth + 1) : most),
        0);
    const [pen] = penFor(track.canvas, STRIP + (rows ? 2 + rows * ROW : 0));
    track.heading.setAttribute("aria-expanded", track.isOpen);
    const paints = this.paintsFor(pen, track.colour);
    const inks = {waiting: themeColour("text"), idle: themeColour("dim")};
    const stretches =
        this.joined(track.stretches, ({kind, label, percent, stack}) => `${kind} ${label} ${percent} ${stack}`);
    // A loss shows however short it is.
    const isLoss = ({label}) => label === "samples lost";
    for (const {span, covered, kind, label, percent, stack} of stretches.sort(
             (one, other) => isLoss(one) - isLoss(other))) {
      // The height of a run is the share of its time in which the thread ran.
      const share = kind === "running" ? (percent / 100) * Math.min(1, covered / (span[1] - span[0] || 1)) : 1;
      const height = Math.max(2, STRIP * share);
      const text =
          kind === "hole" || height < 12 ? "" : `${label}${stack?.length ? ` in ${nameOf(stack.at(-1))}` : ""}`;
      this.bar(pen, span, STRIP - height, height, paints[kind], text, inks[kind]);
    }
    for (const {span, depth, name} of calls)
      this.bar(pen, span, STRIP + 2 + depth * ROW, ROW - 1, colourOf(name), nameOf(name));
    pen.globalAlpha = 0.5;
    const veil = hatching(pen, "white");
    for (const [start, end, depth] of track.unseen)
      if (this.xOf(end) - this.xOf(start) >= 3) this.bar(pen, [start, end], STRIP + 2, depth * ROW, veil);
    pen.globalAlpha = 1;
    if (this.selected?.track !== track) return;
    const {span, kind, depth} = this.selected.item;
    const [left, right] = span.map((time) => clamp(this.xOf(time), -2, this.width + 2));
    pen.strokeStyle = themeColour("text");
    pen.lineWidth = 2;
    pen.strokeRect(left, kind ? 1 : STRIP + 2 + depth * ROW, right - left, kind ? STRIP - 2 : ROW - 1);
  }

  drawCounter({canvas, values, lowest, highest}) {
    const HEIGHT = 28;
    const [pen] = penFor(canvas, HEIGHT);
    const [accent, hole] = [themeColour("accent"), hatching(pen, themeColour("line"))];
    values.forEach((value, column) => {
      const span = data.timeline.columns[column];
      if (value === null) return this.bar(pen, span, 0, HEIGHT, hole);
      const top = ((highest - value) / (highest - lowest || 1)) * (HEIGHT - 2);
      pen.globalAlpha = 0.2;
      this.bar(pen, span, top, HEIGHT - top, accent);
      pen.globalAlpha = 1;
      this.bar(pen, span, top, 2, accent);
    });
  }

  drawWakeup() {
    const arrow = byId("wakeup");
    const waker = this.tracks[this.selected?.item.wakersTrack];
    const x = waker && this.xOf(this.selected.item.span[1]);
    arrow.hidden = !waker || x < 0 || x > this.width + 1;
    if (arrow.hidden) return;
    const [from, to] = [waker, this.selected.track].map(({canvas}) => canvas.offsetTop + TimelineView.STRIP / 2);
    arrow.classList.toggle("upward", to < from);
    Object.assign(arrow.style, {left: `${x}px`, top: `${Math.min(from, to)}px`, height: `${Math.abs(to - from)}px`});
  }

  draw() {
    let pen;
    [pen, this.width] = penFor(byId("time-axis"), 32);
    drawAxis(pen, this.view, 0, this.width, 0);
    drawSelectionAndNotes(pen, this.view, 0, this.width, 22);
    this.tracks.forEach((track) => this.drawTrack(track));
    this.counters.forEach((counter) => this.drawCounter(counter));
    this.drawWakeup();
    const labels = {
      running: "running, in its process's colour",
      runnable: "waiting for a CPU",
      waiting: "waiting",
      idle: "nothing to do",
      hole: "not seen"
    };
    const swatch = (kind) => (one, width) =>
        fill(one, this.paintsFor(one, this.tracks[0].colour)[kind], 0, 0, width, 12);
    drawLegend(
        byId("time-legend"),
        this.tracks.length ? Object.entries(labels).map(([kind, label]) => [label, swatch(kind)]) : []);
    const isWhole = this.view[1] - this.view[0] >= this.whole[1] - this.whole[0];
    for (const id of ["time-earlier", "time-later", "time-out", "time-reset"]) byId(id).disabled = isWhole;
  }
}
