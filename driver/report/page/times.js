// The sections that plot the chosen function's times.

/** More rows than this are gathered into one. */
const MOST_BARS = 14;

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

function showTimes() {
  clearPlot("times");
  const fn = view.function;
  if (!fn.sides.some((side) => launchesOf(side).length > 0)) return;
  const isModel = hasLayers(fn);
  const isUpright = isModel && view.byCall;
  // Kernels of one name are the same work only if both sides launch the same names.
  const arePaired =
    new Set(
      fn.sides.map((side) =>
        launchesOf(side)
          .map((launch) => launch.kernel)
          .join(),
      ),
    ).size === 1;
  const key = isModel
    ? (launch) => (view.byCall ? launch.layer : functionOfLayer(launch.layer)) || launch.kernel
    : (launch, side) => (arePaired || side === null ? launch.kernel : `${side} ${launch.kernel}`);
  const all = timeRows(fn, key);
  // The function's name starts that of each kernel, and stands just above.
  for (const row of all) if (!isModel && fn.name.length > 16) row.label = row.label.replace(fn.name, "…");
  const rows = isUpright || (!isModel && all.length <= MOST_BARS) ? all : longestRows(all);
  const grouping = switcher(["By function", "By call"], Number(view.byCall), (i) => {
    view.byCall = i === 1;
    showTimes();
  });
  showPlot("times", {
    ...timePlot(rows, SIDES, isUpright),
    above: heading(isModel ? "Time by layer" : "Time by kernel", isModel && grouping),
    below: note(
      isModel &&
        (view.byCall
          ? "Calls stand in the order in which they run. "
          : "A bar holds all the calls of one TIR function. "),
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
  const pointsOf = (owner, side) =>
    (owner.sides[side]?.kernels ?? [])
      .filter((kernel) => kernel.gflops > 0 && kernel.gigabytes > 0)
      .map((kernel) => {
        const { name, time, gflops, gigabytes, share } = kernel;
        return {
          name,
          time,
          gflops,
          gigabytes,
          share: owner === fn ? share : 0,
          open: () => jumpToKernel(owner, side, kernel),
        };
      });
  const others = report.functions.filter((other) => other !== fn).flatMap((other) => pointsOf(other, SIDES.length - 1));
  const own = SIDES.map((side, i) => ({ ...side, label: side.label || "Kernels", points: pointsOf(fn, i) }));
  const groups = [{ label: "Other functions", colour: "faint", points: others }, ...own].filter(
    (group) => group.points.length > 0,
  );
  const missing =
    sum(fn.sides, (side) => side.kernels.filter((kernel) => kernel.time > 0).length) -
    sum(own, (group) => group.points.length);
  const omission = missing > 0 && ` Not shown: ${count(missing, "kernel")} with no FLOPs or no bytes in the plan.`;
  if (groups.length === 0) return show("roofline", heading("Roofline"), note(omission));
  const { roofs } = report;
  showPlot("roofline", {
    ...rooflinePlot(groups, roofs),
    above: heading(
      "Roofline",
      roofs && element("span.aside", `${number(roofs.gflops)} GFLOP/s, ${number(roofs.gigabytes)} GB/s`),
    ),
    below: note(
      roofs
        ? "The roofs were measured on this device, by float32 multiply-adds " +
            `and by a copy of ${roofs.copiedBytes / 2 ** 20} MiB. ` +
            "Float16, or data that stays in a cache, can beat them. "
        : ["The roofs were not measured. ", prose(report.whyNoRoofs), " "],
      "A kernel's FLOPs and bytes are the compiler's estimates.",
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
    return show(
      "search",
      above,
      note(search.isRecorded ? "The result comes from the records, so no search was made." : "No candidate was timed."),
    );
  showPlot("search", {
    ...searchPlot(search),
    above,
    below: note(
      "A dot is a candidate, and a large dot a gain. ",
      "The line adds up each kernel's best time, measured on its own. ",
      "The cost model stands in for a kernel that has no time yet.",
    ),
  });
}
