// A lane for each CPU, with the spikes that can be clicked.
class Heatmap {
  static LABEL_WIDTH = 44;

  // `choose` takes the number of a moment.
  constructor(choose) {
    this.choose = choose;
    this.canvas = byId("heat");
    this.shown = data.heatmaps.length - 1;
    this.moment = 0;
    const levels = data.colours.heat.length;
    // The codes of report_data.cpp that follow those of the shares.
    this.codes = {peak: levels, noTicks: levels + 1, lost: levels + 2, notRecorded: levels + 3, count: levels + 4};
    addTooltip(this.canvas, (event) => this.describe(event));
    this.canvas.onclick = (event) => {
      const number = this.momentAt(event);
      if (number !== undefined) choose(number);
    };
  }

  get map() {
    return data.heatmaps[this.shown];
  }

  xOf(time) {
    const [start, end] = this.map.span;
    return Heatmap.LABEL_WIDTH + clamp((time - start) / (end - start), 0, 1) * this.width;
  }

  cell(row, column) {
    const code = this.map.rows[row][2].charCodeAt(column) - data.firstLetter;
    return {code: code % this.codes.count, hasLoss: code >= this.codes.count};
  }

  // In the canvas's pixels; undefined if the moment is outside this heatmap.
  boxOf({span, cpus}) {
    if (span[1] <= this.map.span[0] || span[0] >= this.map.span[1]) return undefined;
    const rows = this.map.rows;
    const first = cpus ? Math.max(0, rows.findIndex(([cpu]) => cpu >= cpus[0])) : 0;
    const last = cpus ? rows.findLastIndex(([cpu]) => cpu <= cpus[1]) : rows.length - 1;
    const left = this.xOf(span[0]);
    return {
      left,
      top: first * this.rowHeight,
      width: Math.max(2, this.xOf(span[1]) - left),
      height: (last - first + 1) * this.rowHeight
    };
  }

  // The smallest spike under the pointer, or else the report's own selection.
  momentAt({offsetX: x, offsetY: y}) {
    const SLACK = 5;
    const hits = data.moments.map((moment, number) => ({number, box: this.boxOf(moment)}))
                     .filter(
                         ({box}) => box && x >= box.left - SLACK && x <= box.left + box.width + SLACK &&
                             y >= box.top - SLACK && y <= box.top + box.height + SLACK);
    const cost = ({number, box}) => {
      const isInside = x >= box.left && x <= box.left + box.width && y >= box.top && y <= box.top + box.height;
      return (number === 0 ? 2e9 : isInside ? 0 : 1e9) + box.width * box.height;
    };
    return hits.sort((one, other) => cost(one) - cost(other))[0]?.number;
  }

  describe(event) {
    const share = (event.offsetX - Heatmap.LABEL_WIDTH) / this.width;
    const row = Math.floor(event.offsetY / this.rowHeight);
    const number = this.momentAt(event);
    this.canvas.style.cursor = number === undefined ? "" : "pointer";
    if (share < 0 || share >= 1 || row < 0) return "";
    const [start, end] = this.map.span;
    const time = start + share * (end - start);
    const lines = [timeText(time)];
    if (row < this.map.rows.length) {
      const {code, hasLoss} = this.cell(row, Math.floor(share * this.map.rows[row][2].length));
      const state = ["a brief peak", "no ticks came", "samples lost", "not recorded"][code - this.codes.peak] ??
          `about ${Math.round((100 * code) / (this.codes.peak - 1))}% ${this.map.unit}`;
      lines[0] = `CPU ${this.map.rows[row][1]} at ${lines[0]}: ${state}${
          hasLoss && code !== this.codes.lost ? ", with losses" : ""}`;
    }
    if (number > 0)
      lines.push(`Spike ${number}: ${document.querySelector(`[data-moment="${number}"] .what`).textContent}`);
    return [...lines, ...notesAt(time, (3 * (end - start)) / this.width)].join("\n");
  }

  paintsFor(pen) {
    const heat = data.colours.heat;
    return {
      byCode: [...heat, heat.at(-1), data.colours.noTicks, heat[0], hatching(pen, themeColour("line"))],
      loss: hatching(pen, data.colours.lost)
    };
  }

  drawLanes(pen) {
    const paints = this.paintsFor(pen);
    // Where cells share a pixel, it shows the one that matters most, so that no spike vanishes on a phone.
    const rank = (code) => (code === this.codes.notRecorded ? -1 : code > this.codes.peak ? this.codes.peak / 4 : code);
    const seam = this.rowHeight >= 6 ? 1 : 0;
    const snapped = (x) => Math.round(x * devicePixelRatio) / devicePixelRatio;
    const seen = new Set();
    this.map.rows.forEach(([, , letters], row) => {
      const strips = Math.min(letters.length, Math.floor(this.width));
      const edge = (strip) => snapped(Heatmap.LABEL_WIDTH + (strip * this.width) / strips);
      for (let strip = 0; strip < strips; strip++) {
        let [code, hasLoss] = [this.codes.notRecorded, false];
        const end = Math.floor(((strip + 1) * letters.length) / strips);
        for (let column = Math.floor((strip * letters.length) / strips); column < end; column++) {
          const cell = this.cell(row, column);
          if (rank(cell.code) > rank(code)) code = cell.code;
          hasLoss ||= cell.hasLoss;
        }
        const box = [edge(strip), row * this.rowHeight, edge(strip + 1) - edge(strip), this.rowHeight - seam];
        if (code === this.codes.peak) {
          fill(pen, paints.byCode[1], ...box);
          box[3] = Math.max(1, box[3] / 3);
        }
        fill(pen, paints.byCode[code], ...box);
        if (hasLoss) fill(pen, paints.loss, ...box);
        seen.add(code).add(hasLoss ? this.codes.lost : 0);
      }
    });
    return seen;
  }

  drawPins() {
    const PIN_WIDTH = 20;
    const taken = [];
    byId("heat-pins").replaceChildren();
    data.moments.forEach((moment, number) => {
      const box = number > 0 && this.boxOf(moment);
      const middle = box && Math.min(box.left + box.width / 2, Heatmap.LABEL_WIDTH + this.width - PIN_WIDTH / 2);
      // The more notable of two spikes gets the place. The list has both.
      if (!box || taken.some((other) => Math.abs(other - middle) < PIN_WIDTH)) return;
      taken.push(middle);
      const pin = byId("heat-pins")
                      .appendChild(button(number, () => this.choose(number), moment.isUnusual ? "pin unusual" : "pin"));
      pin.style.left = `${middle}px`;
      pin.setAttribute("aria-label", `Spike ${number}`);
      pin.setAttribute("aria-pressed", number === this.moment);
    });
  }

  drawKey(seen) {
    const {peak, noTicks, lost, notRecorded} = this.codes;
    const ramp = (pen, width) =>
        data.colours.heat.forEach((colour, level) => fill(pen, colour, (level * width) / peak, 0, width, 12));
    const swatch = (code) => (pen, width) => {
      fill(pen, code === notRecorded ? "transparent" : data.colours.heat[0], 0, 0, width, 12);
      fill(
          pen, code === lost ? this.paintsFor(pen).loss : this.paintsFor(pen).byCode[code], 0, 0, width,
          code === peak ? 4 : 12);
    };
    const special = [["brief peak", peak], ["no ticks", noTicks], ["lost", lost], ["not recorded", notRecorded]];
    drawLegend(byId("heat-legend"), [
      [`0 to 100% ${this.map.unit}`, ramp, "ramp"],
      ...special.filter(([, code]) => seen.has(code)).map(([label, code]) => [label, swatch(code)])
    ]);
  }

  draw() {
    const rows = this.map.rows;
    // All lanes together fill a third of a screen, as far as each can still be seen.
    this.rowHeight = clamp(Math.floor(300 / rows.length), rows.length > 256 ? 1 : 3, 34);
    const bottom = rows.length * this.rowHeight;
    const [pen, width] = penFor(this.canvas, bottom + 34);
    this.width = width - Heatmap.LABEL_WIDTH;
    this.drawKey(this.drawLanes(pen));
    pen.fillStyle = themeColour("dim");
    const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2(13 / this.rowHeight)));
    for (let row = 0; row < rows.length; row += labelEvery)
      pen.fillText(`CPU ${rows[row][1]}`, 0, Math.max(6, (row + 0.5) * this.rowHeight), Heatmap.LABEL_WIDTH - 3);
    drawSelectionAndNotes(pen, this.map.span, Heatmap.LABEL_WIDTH, this.width, bottom + 4);
    drawAxis(pen, this.map.span, Heatmap.LABEL_WIDTH, this.width, bottom + 12);
    this.drawPins();
    const box = this.moment > 0 && this.boxOf(data.moments[this.moment]);
    byId("heat-box").hidden = !box;
    for (const [side, pixels] of Object.entries(box || {})) byId("heat-box").style[side] = `${pixels}px`;
    if (data.heatmaps.length === 1) return;
    drawChoice(byId("heat-choice"), data.heatmaps.map(({title}) => title), this.shown, (place) => {
      this.shown = place;
      this.draw();
    });
  }

  mark(number) {
    this.moment = number;
    if (!this.boxOf(data.moments[number])) this.shown = 0;
    this.draw();
  }
}
