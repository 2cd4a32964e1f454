// The flame graphs of one moment. They hang from their root, since a page is read from the top.
class FlameView {
  static ROW = 20;

  constructor() {
    this.area = byId("flame");
    this.nodeOfBox = new WeakMap();
    addTooltip(this.area, ({target}) => this.nodeOfBox.has(target) && this.describe(this.nodeOfBox.get(target)));
    this.area.onclick = ({target}) => this.nodeOfBox.has(target) && this.zoomTo(this.nodeOfBox.get(target));
    byId("flame-reset").onclick = () => this.zoomTo(this.root);
    byId("flame-rows").onclick = () => {
      this.showsAllRows = !this.showsAllRows;
      this.draw();
    };
    byId("search").oninput = () => this.draw();
    addEventListener("keydown", (event) => {
      if (event.target === byId("search") || !this.root) return;
      if (event.key === "Escape") this.zoomTo(this.root);
      if (event.key !== "/") return;
      event.preventDefault();
      byId("search").focus();
    });
  }

  // In pre-order, with the heaviest callee on the left.
  static nodesOf(graph) {
    const path = [];
    const nodes = graph.frames.map(([depth, name, width, ...values]) => {
      const node = (path[depth] = {depth, name, width, values, left: 0, parent: path[depth - 1], children: []});
      node.parent?.children.push(node);
      return node;
    });
    for (const node of nodes) {
      let left = node.left;
      for (const child of node.children.sort((one, other) => other.width - one.width)) {
        child.left = left;
        left += child.width;
      }
    }
    return nodes;
  }

  show(moment, place = moment.firstGraph) {
    this.moment = moment;
    this.graph = moment.graphs[place];
    this.nodes = FlameView.nodesOf(this.graph);
    this.root = this.zoomed = this.nodes[0];
    this.showsAllRows = false;
    drawChoice(byId("graph-choice"), moment.graphs.map(({tab}) => tab), place, (other) => this.show(moment, other));
    moment.graphs.forEach(
        ({frames}, tab) => byId("graph-choice").children[tab].classList.toggle("absent", !frames.length));
    const summary = `${this.root ? "" : "There is no graph: "}${this.graph.summary}.`;
    // A refusal has its commands in backquotes.
    const parts = this.root ? [summary] : summary.split("`");
    byId("graph-summary")
        .replaceChildren(...parts.map((part, order) => element(order % 2 ? "code" : "span", "", part)));
    byId("graph-notes").replaceChildren(...this.graph.notes.map((note) => element("li", "", note)));
    const legend = this.graph.unit ?
        "Red grew and blue shrank. A frame is as wide as before and after together." :
        "Callers are above. The kernel is blue, native code orange, and each language has a colour of its own.";
    const leftOut =
        this.graph.leftOut ? ` Left out for lack of room: ${counted(this.graph.leftOut, "narrow frame")}.` : "";
    byId("flame-legend").textContent = this.root ? `${legend} Click a frame to zoom.${leftOut}` : "";
    byId("flame-details").textContent = "";
    this.listFunctions();
    this.draw();
  }

  listFunctions() {
    const {functions, unit} = this.graph;
    byId("functions-heading").textContent = !functions.length ? "" :
        unit                                                  ? "Largest changes, without callees" :
                                                                "Heaviest functions, without callees";
    byId("functions").replaceChildren(...functions.map(([name, size, value, detail]) => {
      const row = button("", () => {
        byId("search").value = `^${nameOf(name).replace(/[\\^$.|?*+()[\]{}]/g, "\\$&")}$`;
        this.draw();
      });
      const bar = element("span", "bar");
      bar.style.width = `${Math.max(3, 100 * Math.abs(size))}%`;
      bar.style.background = unit ? data.colours.growth.at(size < 0 ? 0 : -1) : colourOf(name);
      row.title = nameOf(name);
      row.append(
          bar, element("span", "value", value), element("span", "name", nameOf(name)), element("span", "dim", detail));
      return row;
    }));
  }

  describe({name, width, values}) {
    const {unit, noun, microseconds} = this.graph;
    const share = width / this.root.width;
    const change = values[1] - values[0];
    const amounts = unit ?
        [`${values[0].toFixed(1)} to ${values[1].toFixed(1)} ${unit}`, `${change < 0 ? "" : "+"}${change.toFixed(1)}`] :
        [`${(100 * share).toFixed(2)}%`, counted(values[0], noun), microseconds && durationText(share * microseconds)];
    return `${nameOf(name)}\n${[...amounts, moduleOf(name) && `in ${moduleOf(name)}`].filter(Boolean).join(", ")}`;
  }

  colour({name, values: [before, after]}) {
    if (!this.graph.unit) return colourOf(name);
    const growth = (after - before) / (before + after || 1);
    return data.colours.growth[Math.round(((growth + 1) / 2) * (data.colours.growth.length - 1))];
  }

  zoomTo(node) {
    this.zoomed = node;
    byId("flame-details").textContent = node === this.root ? "" : this.describe(node);
    this.draw();
  }

  // Marks the nodes that match, and says how much of the whole graph they cover.
  search() {
    const pattern = byId("search").value;
    let matches = () => false;
    let fault = "";
    try {
      matches = nameSearch(pattern);
    } catch (error) {
      fault = searchFault(error);
    }
    const verdicts = new Map();
    let matched = 0;
    for (const node of this.nodes.slice(1)) {
      if (!verdicts.has(node.name)) verdicts.set(node.name, matches(nameOf(node.name)));
      node.isMatch = verdicts.get(node.name);
      node.isCounted = node.isMatch || node.parent.isCounted;
      if (node.isMatch && !node.parent.isCounted) matched += node.width;
    }
    const share = () =>
        `${this.graph.leftOut ? "at least " : ""}${((100 * matched) / this.root.width).toFixed(1)}% matched`;
    byId("matched").textContent = pattern === "" || !this.root ? "" : fault || share();
  }

  // The zoomed node and those of its callees that are a pixel wide.
  visibleNodes(pixels) {
    const visible = [this.zoomed];
    for (const node of visible) visible.push(...node.children.filter(({width}) => width * pixels >= this.zoomed.width));
    return visible;
  }

  // Thin stacks may be very deep. They are cut a little below the bulk, but never above what is pointed out.
  usualRows(visible) {
    const [FEWEST_ROWS, ROWS_BELOW_BULK, BULK, NOTICEABLE] = [16, 4, 0.25, 0.03];
    const covered = [];
    let deepest = 0;
    for (const node of visible) {
      covered[node.depth] = (covered[node.depth] ?? 0) + node.width;
      const isTelling = nameOf(node.name) === this.moment.function && node.width >= NOTICEABLE * this.zoomed.width;
      if (covered[node.depth] >= BULK * this.zoomed.width || node.isMatch || isTelling)
        deepest = Math.max(deepest, node.depth);
    }
    return Math.max(FEWEST_ROWS, deepest + 1 + ROWS_BELOW_BULK);
  }

  box(node, pixels) {
    const LEAST_LABELLED = 26;
    const isAncestor = node.depth < this.zoomed.depth;
    const share = isAncestor ? 1 : node.width / this.zoomed.width;
    const box = element("div", "", share * pixels < LEAST_LABELLED ? "" : nameOf(node.name));
    box.classList.toggle("ancestor", isAncestor);
    box.classList.toggle("match", Boolean(node.isMatch));
    box.classList.toggle("telling", nameOf(node.name) === this.moment.function);
    box.style.left = `${isAncestor ? 0 : (100 * (node.left - this.zoomed.left)) / this.zoomed.width}%`;
    box.style.width = `${100 * share}%`;
    box.style.top = `${node.depth * FlameView.ROW}px`;
    box.style.setProperty("--colour", this.colour(node));
    this.nodeOfBox.set(box, node);
    return box;
  }

  draw() {
    this.search();
    const pixels = this.area.clientWidth;
    const visible = this.root ? this.visibleNodes(pixels) : [];
    const allRows = (visible.at(-1)?.depth ?? -1) + 1;
    const usualRows = Math.min(allRows, this.usualRows(visible));
    const rows = this.showsAllRows ? allRows : usualRows;
    for (let node = this.zoomed?.parent; node; node = node.parent) visible.push(node);
    const boxes = new DocumentFragment();
    for (const node of visible)
      if (node.depth < rows) boxes.append(this.box(node, pixels));
    this.area.replaceChildren(boxes);
    this.area.style.height = `${rows * FlameView.ROW}px`;
    byId("flame-reset").hidden = this.zoomed === this.root;
    byId("flame-rows").hidden = allRows === usualRows;
    byId("flame-rows").textContent =
        this.showsAllRows ? "Show fewer rows" : `Show ${counted(allRows - rows, "more row")}`;
  }
}
