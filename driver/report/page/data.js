// The data that driver/report/page.cpp wrote into the page, and what follows from it.

const report = JSON.parse(document.getElementById("data").textContent);

const SIDES = {
  bench: [{ label: "", colour: "after" }],
  diff: [
    { label: "Old", colour: "before" },
    { label: "New", colour: "after" },
  ],
  tune: [
    { label: "Plain", colour: "before" },
    { label: "Tuned", colour: "after" },
  ],
}[report.command];

/** What the reader has chosen. */
const view = { function: null, side: 0, kernel: null, byCall: false, asWritten: false };

const launchesOf = (side) => side?.times?.launches ?? [];
const timeOf = (launches) => sum(launches, (launch) => launch.time);
const functionOfLayer = (layer) => layer.slice(layer.lastIndexOf(":") + 1);
const slowest = (items) => items.reduce((a, b) => (b.time > a.time ? b : a), items[0]);
const hasLayers = (fn) => fn.sides.flatMap(launchesOf).some((launch) => launch.layer);

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return groups;
}

/** Gives each kernel its launches and their total time, and puts the slowest first. */
function gatherLaunches(side) {
  const launches = groupBy(launchesOf(side), (launch) => launch.kernel);
  for (const kernel of side.kernels) {
    kernel.launches = launches.get(kernel.name) ?? [];
    kernel.time = timeOf(kernel.launches);
    const rate = (key) => sum(kernel.launches, (launch) => launch[key] * launch.time) / (kernel.time || 1);
    Object.assign(kernel, { gflops: rate("gflops"), gigabytes: rate("gigabytes") });
    kernel.share = kernel.time / (timeOf(launchesOf(side)) || 1);
  }
  side.kernels.sort((a, b) => b.time - a.time || a.isSetUp - b.isSetUp);
}

/** The time of each side, as the command itself measured it. */
function timesOf(fn) {
  const contest = fn.difference?.race ?? fn.search;
  if (contest?.before > 0) return [contest.before, contest.after || contest.before];
  return SIDES.map((_, i) => fn.sides[i]?.times?.median);
}
