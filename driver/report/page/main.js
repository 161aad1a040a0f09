// Builds the page from the data that driver/report/page.cpp wrote into it.

const report = JSON.parse(document.getElementById("data").textContent);

const SIDES = {
  bench: [{ label: "", colour: "after" }],
  diff: [{ label: "Old", colour: "before" }, { label: "New", colour: "after" }],
  tune: [{ label: "Plain", colour: "before" }, { label: "Tuned", colour: "after" }],
}[report.command];
/** More rows than this are gathered into one. */
const MOST_BARS = 14;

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

/** The change in speed, and the class that colours it. */
function outcomeOf({ difference, search }) {
  if (difference?.race?.isNoise) return ["Within noise", "plain"];
  if (difference?.race) return [change(difference.race.ratio), difference.race.ratio > 1 ? "good" : "bad"];
  if (search?.hasWinner) return [change(search.before / search.after), "good"];
  return search && [search.before > 0 ? "No gain" : "Not tuned", "plain"];
}

function verdictOf({ verdict, agrees }) {
  return element(`span.${agrees ? "good" : "bad"}`, verdict[0].toUpperCase() + verdict.slice(1));
}

/** A column has a `title`, a `cell` function, and is for numbers unless it `isText`. A click on a row opens its item. */
function table(columns, items, chosen, open) {
  const shown = columns.filter(Boolean);
  const cell = (tag, column, content) => element(column.isText ? tag : `${tag}.figure`, content);
  const rows = items.map((item) => {
    const row = element("tr", shown.map((column) => cell("td", column, column.cell(item) || "–")));
    row.tabIndex = 0;
    row.onclick = () => {
      for (const other of rows) other.classList.toggle("chosen", other === row);
      open(item);
    };
    row.onkeydown = ({ key }) => key === "Enter" && row.click();
    row.classList.toggle("chosen", item === chosen);
    return row;
  });
  const head = element("thead", element("tr", shown.map((column) => cell("th", column, column.title))));
  return element("div.table", element("table", head, element("tbody", rows)));
}

function shareBar(share) {
  const bar = element("span.bar");
  bar.style.setProperty("--share", share);
  return [bar, element("span.share", percent(share))];
}

const note = (...parts) => element("p.note", parts);
const sideSwitcher = (choose) => switcher(SIDES.map((side) => side.label), view.side, choose);

function showHeader() {
  const files = [...new Set(report.files)].join(" → ");
  document.title = `tir2cl ${report.command}: ${files}`;
  show(
    "header",
    element("h1", element("span.command", `tir2cl ${report.command}`), files),
    element("p", "On ", element("span.device", report.device), report.options && [" with ", element("code", report.options)],
      report.isAdreno ? "." : ". This is not an Adreno, so its times say nothing certain about a phone's."),
    report.unchanged > 0 &&
      element("p", `Left out: ${count(report.unchanged, "function")} with the same kernels on both sides.`),
  );
  show("footer", `Written by tir2cl ${report.version}. The plots are drawn by Chart.js ${Chart.version}, under the MIT licence.`);
}

function showFunctions() {
  if (report.functions.length < 2) return;
  const totals = SIDES.map((_, i) => sum(report.functions, (fn) => timesOf(fn)[i] ?? 0));
  const time = (i) => (fn) => timesOf(fn)[i] && duration(timesOf(fn)[i]);
  const outcome = ([text, kind] = []) => text && element(`span.${kind}`, text);
  const columns = [
    { title: "Function", isText: true, cell: (fn) => element("code", fn.name) },
    report.command === "diff" && { title: "Verdict", isText: true, cell: (fn) => verdictOf(fn.difference) },
    ...SIDES.map((side, i) => ({ title: side.label || "Time", cell: time(i) })),
    SIDES.length > 1 && { title: "Change", cell: (fn) => outcome(outcomeOf(fn)) },
    { title: "Share", cell: (fn) => timesOf(fn).at(-1) && shareBar(timesOf(fn).at(-1) / totals.at(-1)) },
  ];
  show(
    "functions",
    heading(count(report.functions.length, "function"),
      totals[0] > 0 && element("span.aside", `One call of each takes ${totals.map(duration).join(" → ")}`)),
    table(columns, report.functions, view.function, openFunction),
  );
}

function tilesOf(fn) {
  const tile = (title, value, remark) => element("div.tile", element("dt", title), element("dd", value), element("dd.remark", remark));
  const both = (value) => fn.sides.map(value).join(" → ");
  const { difference, search } = fn;
  const times = timesOf(fn);
  const measured = fn.sides.at(-1)?.times;
  const outcome = outcomeOf(fn);
  const race = difference?.race;
  const launches = (side) => sum(launchesOf(side), (launch) => launch.count);
  const memory = (side) => bytes(side.times.model.constantBytes + side.times.model.temporaryBytes);
  const isModel = fn.sides.length > 0 && fn.sides.every((side) => side.times?.model);
  return [
    difference && tile("Results", verdictOf(difference)),
    outcome && tile("Speed", element(`span.${outcome[1]}`, outcome[0]),
      race && `Old over new: ${race.low.toFixed(2)} to ${race.high.toFixed(2)}, with 95% confidence`),
    times.every(Boolean) && tile("Kernel time of a call", times.map(duration).join(" → "),
      SIDES.length === 1 && `Median of ${count(measured.calls, "call")}; 80% took ${duration(measured.low)} to ${duration(measured.high)}`),
    search && tile("Candidates", search.isRecorded ? "Recorded" : search.tried.toLocaleString("en"),
      search.isRecorded ? "From an earlier search" : `${search.wrong} wrong, ${search.failed} failed`),
    fn.sides.length > 0 && fn.sides.every((side) => side.times) && tile("Launches", both(launches)),
    isModel && tile("Wall-clock time", both((side) => duration(side.times.model.wallTime)), "With copies and gaps"),
    isModel && tile("Device memory", both(memory), "Constants and temporaries"),
  ];
}

function showSummary() {
  const fn = view.function;
  const side = fn.sides.at(-1);
  const sizes = Object.entries(side?.sizes ?? {}).map(([name, value]) => `${name} = ${value}`);
  const reasons = new Set(fn.sides.map((each) => each.whyNoTimes).filter(Boolean));
  show(
    "summary",
    heading(element("code", fn.name), sizes.length > 0 && element("span.aside", `Timed at ${sizes.join(", ")}`)),
    element("dl.tiles", tilesOf(fn)),
    fn.difference?.details && element("pre.details", fn.difference.details),
    [...reasons].map((reason) => note("The kernels were not timed. ", prose(reason))),
    side?.times?.emulatesHalf && note("This device emulates float16, so these times say little about a phone's."),
    side?.times && side.times.device !== report.device && note(`This function was timed on ${side.times.device}.`),
    !side && note("This is an edited layer of the model, compared on its own. Its kernels are shown with the model."),
  );
}

/** A row for each value of `key`, in the order of launching, with each side's bar. */
function timeRows(fn, key) {
  const rows = new Map();
  fn.sides.forEach((side, i) => {
    const launches = launchesOf(side);
    for (const [id, group] of groupBy(launches, (launch) => key(launch, i))) {
      const position = launches.indexOf(group[0]) / launches.length;
      if (!rows.has(id)) rows.set(id, { label: key(group[0], null), position, bars: [] });
      const kernel = side.kernels.find(({ name }) => name === slowest(group).kernel);
      rows.get(id).bars[i] = { time: timeOf(group), open: () => jumpToKernel(fn, i, kernel) };
    }
  });
  return [...rows.values()].sort((a, b) => a.position - b.position);
}

/** The longest rows, and one for all the others. */
function longestRows(rows) {
  const longest = (row) => Math.max(...row.bars.flatMap((bar) => bar.time));
  rows.sort((a, b) => longest(b) - longest(a));
  if (rows.length <= MOST_BARS) return rows;
  const rest = rows.splice(MOST_BARS - 1);
  const bars = SIDES.map((_, i) => ({ time: sum(rest, (row) => row.bars[i]?.time ?? 0) }));
  return [...rows, { label: `${rest.length} others`, bars }];
}

const plotHeight = () => (hasLayers(view.function) ? 340 : 280);

function showTimes() {
  clearPlot("times");
  const fn = view.function;
  if (!fn.sides.some((side) => launchesOf(side).length > 0)) return;
  const isModel = hasLayers(fn);
  const isUpright = isModel && view.byCall;
  // Kernels of one name are the same work only if both sides launch the same names.
  const arePaired = new Set(fn.sides.map((side) => launchesOf(side).map((launch) => launch.kernel).join())).size === 1;
  const key = isModel
    ? (launch) => (view.byCall ? launch.layer : functionOfLayer(launch.layer)) || launch.kernel
    : (launch, side) => (arePaired || side === null ? launch.kernel : `${side} ${launch.kernel}`);
  const all = timeRows(fn, key);
  const rows = isUpright || (!isModel && all.length <= MOST_BARS) ? all : longestRows(all);
  const grouping = switcher(["By function", "By call"], Number(view.byCall), (i) => {
    view.byCall = i === 1;
    showTimes();
  });
  showPlot("times", {
    ...timePlot(rows, SIDES, { isUpright, leastHeight: plotHeight() }),
    above: heading(isModel ? "Time by layer" : "Time by kernel", isModel && grouping),
    below: note(
      isModel && (view.byCall ? "Calls stand in the order in which they run. " : "A bar holds all the calls of one TIR function. "),
      isModel && "A kernel that fuses several calls counts for one of them. ",
      outcomeOf(fn) && "Each side was timed again for these plots, so its sum may differ from the time above. ",
      "Click a bar to see its kernel.",
    ),
  });
}

function showRoofline() {
  clearPlot("roofline");
  const fn = view.function;
  if (!fn.sides.some((side) => launchesOf(side).length > 0)) return;
  const pointsOf = (owner, side) => (owner.sides[side]?.kernels ?? [])
    .filter((kernel) => kernel.gflops > 0 && kernel.gigabytes > 0)
    .map((kernel) => {
      const { name, time, gflops, gigabytes, share } = kernel;
      return { name, time, gflops, gigabytes, share: owner === fn ? share : 0, open: () => jumpToKernel(owner, side, kernel) };
    });
  const others = report.functions.filter((other) => other !== fn).flatMap((other) => pointsOf(other, SIDES.length - 1));
  const own = SIDES.map((side, i) => ({ ...side, label: side.label || "Kernels", points: pointsOf(fn, i) }));
  const groups = [{ label: "Other functions", colour: "faint", points: others }, ...own].filter((group) => group.points.length > 0);
  const missing = sum(fn.sides, (side) => side.kernels.filter((kernel) => kernel.time > 0).length) - sum(own, (group) => group.points.length);
  const omission = missing > 0 && ` Not shown: ${count(missing, "kernel")} for which the plan counts no arithmetic on floats, or no bytes.`;
  if (groups.length === 0) return show("roofline", heading("Roofline"), note(omission));
  const { roofs } = report;
  showPlot("roofline", {
    ...rooflinePlot(groups, roofs),
    height: Math.max(plotHeight(), document.querySelector("#times .plot").offsetHeight),
    above: heading("Roofline", roofs && element("span.aside", `${number(roofs.gflops)} GFLOP/s, ${number(roofs.gigabytes)} GB/s`)),
    below: note(
      roofs
        ? `The roofs were measured on this device, by float32 multiply-adds and by a copy of ${roofs.copiedBytes / 2 ** 20} MiB. ` +
          "Float16, or data that stays in a cache, can beat them. "
        : ["The roofs were not measured. ", prose(report.whyNoRoofs), " "],
      "A kernel's FLOPs and bytes are the compiler's estimates",
      Object.keys(fn.sides[0].sizes).length > 0 ? ", which count one trip of a loop of symbolic length." : ".",
      omission,
    ),
  });
}

function showSearch() {
  clearPlot("search");
  const { search } = view.function;
  if (!search) return;
  const above = heading("Search");
  if (search.progress.length === 0)
    return show("search", above, note(search.isRecorded ? "The result comes from the records, so no search was made." : "No candidate was timed."));
  showPlot("search", {
    ...searchPlot(search),
    above,
    below: note("The line adds up each kernel's best time, measured on its own. The cost model stands in for a kernel that has no time yet."),
  });
}

function showKernels() {
  const side = view.function.sides[view.side];
  if (!side) return show("kernels");
  const role = (kernel) => (kernel.isSetUp ? "set-up" : side.times && "not launched");
  const shape = (key) => (kernel) => kernel.launches[0]?.[key].join("×");
  const rate = (key) => (kernel) => kernel[key] > 0 && number(kernel[key]);
  const spills = (registers) => registers.privateBytes > 0 && element("span.bad", "spills ");
  const columns = [
    { title: "Kernel", isText: true, cell: (kernel) => element("code", kernel.name) },
    ...(side.times ? [
      { title: "Launches", cell: (kernel) => String(sum(kernel.launches, (launch) => launch.count) || "") },
      { title: "Global size", cell: shape("global") },
      { title: "Local size", cell: shape("local") },
      { title: "Time", cell: (kernel) => (kernel.launches.length > 0 ? duration(kernel.time) : element("span.plain", role(kernel))) },
      { title: "Share", cell: (kernel) => kernel.time > 0 && shareBar(kernel.share) },
      { title: "GFLOP/s", cell: rate("gflops") },
      { title: "GB/s", cell: rate("gigabytes") },
    ] : []),
    report.mesa.version && { title: "Adreno registers", cell: ({ registers }) => registers && [spills(registers), `${registers.full} full, ${registers.half} half`] },
  ];
  const open = (kernel) => {
    view.kernel = kernel;
    showKernel();
  };
  show(
    "kernels",
    heading(count(side.kernels.length, "kernel"), sideSwitcher(switchSide)),
    side.kernels.length > 0 && table(columns, side.kernels, view.kernel, open),
  );
  reveal(document.querySelector("#kernels .table"), document.querySelector("#kernels .chosen"));
}

function describeSchedule(kernel) {
  const actions = (schedule) => element("p.actions", schedule.split("; ").map((action) => [element("code", action), " "]));
  const origin = kernel.scheduled !== undefined
    ? "The kernel has no list of actions. The scheduled TIR below shows its loops and threads."
    : `The kernel keeps the loops and threads that are written in the ${kernel.origins.length > 0 ? "TIR" : "OpenCL"}.`;
  return [
    kernel.schedules.length > 0 ? kernel.schedules.map(actions) : element("p", origin),
    kernel.notes.length > 0 && element("details",
      element("summary", `${count(kernel.notes.length, "note")} from the compiler on these lines`),
      element("ul", kernel.notes.map((text) => element("li", withCode(text))))),
  ];
}

function describeRegisters({ registers, mesaFailure }) {
  if (mesaFailure) return [element("p", "Mesa could not compile this kernel."), element("pre.details", mesaFailure)];
  if (!registers) return element("p", "The registers were not counted. ", prose(report.mesa.whyMissing));
  const figures = [
    [`${registers.full} full, ${registers.half} half`, "registers"],
    [String(registers.waves), "waves"],
    [element(registers.privateBytes > 0 ? "span.bad" : "span", bytes(registers.privateBytes)), "private memory"],
    [bytes(registers.localBytes), "local memory"],
    [registers.instructions.toLocaleString("en"), "instructions"],
  ];
  return [
    element("dl.figures", figures.map(([value, title]) => element("div", element("dt", title), element("dd", value)))),
    note(`Compiled for an Adreno ${report.mesa.model} by Mesa ${report.mesa.version.split("-")[0]}, which allows work-groups of up to ${registers.maxGroup}. `,
      "Qualcomm's compiler will differ."),
  ];
}

function codePanes(kernel) {
  const isRescheduled = kernel.scheduled !== undefined;
  const isSource = !isRescheduled || (view.asWritten && kernel.source.length > 0);
  const excerpts = (isSource ? kernel.source : [kernel.scheduled]).map((i) => report.excerpts[i]);
  const linked = linkedLines(kernel, excerpts);
  const marks = { own: new Set(kernel.sourceLines), flagged: new Set(view.function.sides[view.side].flaggedLines) };
  const opencl = openclPane(kernel, linked);
  const pane = (title, code) => element("div.pane", element("div.title", title), code);
  if (excerpts.length === 0)
    return [element("div.panes", pane(element("h3", "OpenCL"), opencl)), note("This kernel came without TIR.")];

  const tir = tirPane(excerpts, linked, marks);
  link([tir, opencl]);
  const versions = isRescheduled && kernel.source.length > 0 && switcher(["As scheduled", "As written"], Number(isSource), (i) => {
    view.asWritten = i === 1;
    showKernel();
  });
  const advice = linked.size > 0 && !(isSource && isRescheduled)
    ? "Point at a line to light up its partners on the other side, and click to scroll to them."
    : isRescheduled
      ? "The kernel has a new schedule, so its lines are linked to the scheduled TIR. The mark shows where it came from."
      : "This OpenCL is not what tir2cl makes of the TIR, so their lines are not linked.";
  return [
    element("div.panes",
      pane([element("h3", "TIR"), element("span.aside", isSource && excerpts[0].file), versions], tir),
      pane(element("h3", "OpenCL"), opencl)),
    note(advice, tir.querySelector(".flagged") && " The lines in red are those that the verdict points at."),
  ];
}

function showKernel() {
  const { kernel } = view;
  if (!kernel) return show("kernel");
  const layers = [...new Set(kernel.launches.map((launch) => launch.layer).filter(Boolean))];
  const calls = layers.map((layer) => layer.slice(0, layer.lastIndexOf(":")));
  show(
    "kernel",
    heading(element("code", kernel.name),
      element("span.aside", kernel.isSetUp && "Runs once, on the constants", calls.length > 0 && `For ${shorten(calls.join(", "), 60)}`),
      sideSwitcher(switchSide)),
    element("div.facts",
      element("div.schedule", element("h3", "Schedule"), describeSchedule(kernel)),
      element("div.registers", element("h3", "On an Adreno"), describeRegisters(kernel))),
    codePanes(kernel),
  );
  const tir = document.querySelector("#kernel .tir");
  if (tir) reveal(tir, tir.querySelector(".flagged.own") ?? tir.querySelector(".own"));
}

function openKernel(side, kernel) {
  Object.assign(view, { side, kernel });
  showKernels();
  showKernel();
}

/** Stays with the same layer, or else with the same name. */
function switchSide(side) {
  const { kernels } = view.function.sides[side];
  const layer = view.kernel?.launches[0]?.layer;
  const same = (kernel) => (layer ? kernel.launches.some((launch) => launch.layer === layer) : kernel.name === view.kernel?.name);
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
  const isFlagged = (kernel) => !fn.difference?.agrees && kernel.sourceLines.some((line) => side.flaggedLines.includes(line));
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
