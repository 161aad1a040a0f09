// Starts the page, and follows what the reader chooses.

function openKernel(side, kernel) {
  Object.assign(view, { side, kernel });
  showKernels();
  showKernel();
}

/** Stays with the same layer, or else with the same name. */
function switchSide(side) {
  const { kernels } = view.function.sides[side];
  const layer = view.kernel?.launches[0]?.layer;
  const same = (kernel) =>
    layer ? kernel.launches.some((launch) => launch.layer === layer) : kernel.name === view.kernel?.name;
  openKernel(side, kernels.find(same) ?? kernels[0]);
}

function showPlots() {
  showTimes();
  showRoofline();
  showSearch();
}

function openFunction(fn) {
  view.function = fn;
  showSummary();
  showPlots();
  const side = fn.sides.at(-1);
  const isFlagged = (kernel) =>
    !fn.difference?.agrees && kernel.sourceLines.some((line) => side.flaggedLines.includes(line));
  openKernel(SIDES.length - 1, side?.kernels.find(isFlagged) ?? side?.kernels[0]);
}

function jumpToKernel(fn, side, kernel) {
  if (fn !== view.function) {
    openFunction(fn);
    showFunctions();
  }
  openKernel(side, kernel);
  document.getElementById("kernel").scrollIntoView();
}

function start() {
  for (const fn of report.functions) fn.sides.forEach(gatherLaunches);
  const disagrees = (fn) => fn.difference?.agrees === false;
  report.functions.sort((a, b) => disagrees(b) - disagrees(a) || (timesOf(b)[0] ?? 0) - (timesOf(a)[0] ?? 0));
  showHeader();
  if (report.functions.length === 0) return;
  openFunction(report.functions[0]);
  showFunctions();
  matchMedia("(prefers-color-scheme: dark)").onchange = showPlots;
}

start();
