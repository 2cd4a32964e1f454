// Ties the parts of a report together.
document.documentElement.classList.add("runs");
const flame = new FlameView();
const heatmap = data.heatmaps.length ? new Heatmap(goToMoment) : undefined;
const timeline = data.timeline ? new TimelineView() : undefined;

function showMoment(number) {
  const moment = data.moments[number];
  byId("stacks-heading").textContent = number === 0 ? "Stacks" : `Stacks of spike ${number}`;
  byId("moment").textContent = moment.title;
  byId("back").hidden = byId("spike-command").hidden = number === 0;
  byId("spike-command").querySelector("code").textContent = moment.command;
  for (const row of document.querySelectorAll(".spike"))
    row.setAttribute("aria-pressed", Number(row.dataset.moment) === number);
  heatmap?.mark(number);
  flame.show(moment);
}

function goToMoment(number) {
  showMoment(number);
  byId("stacks").scrollIntoView();
}

function drawAll() {
  heatmap?.draw();
  flame.draw();
  timeline?.draw();
}

for (const row of document.querySelectorAll(".spike")) row.onclick = () => goToMoment(Number(row.dataset.moment));
byId("back").onclick = () => showMoment(0);

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = drawAll;
byId("theme").onclick = () => {
  const settings = document.documentElement.dataset;
  settings.theme = (settings.theme ? settings.theme === "dark" : prefersDark.matches) ? "light" : "dark";
  drawAll();
};

byId("copy").onclick = async () => {
  getSelection().selectAllChildren(byId("command"));
  try {
    await navigator.clipboard.writeText(byId("command").textContent);
    byId("copy").textContent = "Copied";
  } catch {
    // A ticket system's frame may forbid the clipboard. The reader can still copy the selection.
    byId("copy").textContent = "Selected";
  }
};

showMoment(0);
timeline?.draw();
// A phone's bars come and go as it scrolls, which changes only the height.
let drawnWidth = byId("flame").clientWidth;
new ResizeObserver(() => requestAnimationFrame(() => {
                     if (byId("flame").clientWidth === drawnWidth) return;
                     drawnWidth = byId("flame").clientWidth;
                     drawAll();
                   }))
    .observe(document.body);
