// The header, the table of functions, and the figures of the chosen function.

function bar(share, side) {
  const node = element("span.bar");
  node.style.setProperty("--share", share);
  node.style.setProperty("--colour", `var(--${SIDES[side].colour})`);
  return node;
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

function showHeader() {
  const files = [...new Set(report.files)].join(" → ");
  document.title = `tir2cl ${report.command}: ${files}`;
  show(
    "header",
    element("h1", element("span.command", `tir2cl ${report.command}`), files),
    element(
      "p",
      "On ",
      element("span.device", report.device),
      report.options && [" with ", element("code", report.options)],
      report.isAdreno ? "." : ". This is not an Adreno, so its times say nothing certain about a phone's.",
    ),
    report.unchanged > 0 &&
      element("p", `Left out: ${count(report.unchanged, "function")} with the same kernels on both sides.`),
  );
  show(
    "footer",
    `Written by tir2cl ${report.version}. The plots are drawn by Chart.js ${Chart.version}, under the MIT licence.`,
  );
}

function showFunctions() {
  if (report.functions.length < 2) return;
  const totals = SIDES.map((_, i) => sum(report.functions, (fn) => timesOf(fn)[i] ?? 0));
  const longest = report.functions.flatMap(timesOf).reduce((most, time) => Math.max(most, time ?? 0), 0);
  const time = (i) => (fn) => timesOf(fn)[i] && duration(timesOf(fn)[i]);
  const outcome = ([text, kind] = []) => text && element(`span.${kind}`, text);
  const columns = [
    { title: "Function", isText: true, cell: (fn) => element("code", fn.name) },
    report.command === "diff" && { title: "Verdict", isText: true, cell: (fn) => verdictOf(fn.difference) },
    ...SIDES.map((side, i) => ({ title: side.label || "Time", cell: time(i) })),
    SIDES.length > 1 && { title: "Change", cell: (fn) => outcome(outcomeOf(fn)) },
    {
      title: "",
      cell: (fn) =>
        element(
          "span.bars",
          timesOf(fn).map((each, i) => each > 0 && bar(each / longest, i)),
        ),
    },
    { title: "Share", cell: (fn) => timesOf(fn).at(-1) && percent(timesOf(fn).at(-1) / totals.at(-1)) },
  ];
  show(
    "functions",
    heading(
      count(report.functions.length, "function"),
      totals[0] > 0 && element("span.aside", `One call of each takes ${totals.map(duration).join(" → ")}`),
    ),
    table(columns, report.functions, view.function, openFunction),
    report.callers && note(prose(report.callers)),
  );
}

function tilesOf(fn) {
  const tile = (title, value, remark) =>
    element("div.tile", element("dt", title), element("dd", value), element("dd.remark", remark));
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
    outcome &&
      tile(
        "Speed",
        element(`span.${outcome[1]}`, outcome[0]),
        race && `Old over new: ${race.low.toFixed(2)} to ${race.high.toFixed(2)}, with 95% confidence`,
      ),
    times.every(Boolean) &&
      tile(
        "Kernel time of a call",
        times.map(duration).join(" → "),
        SIDES.length === 1 &&
          `Median of ${count(measured.calls, "call")}; ` +
            `80% took ${duration(measured.low)} to ${duration(measured.high)}`,
      ),
    search &&
      tile(
        "Candidates",
        search.isRecorded ? "Recorded" : search.tried.toLocaleString("en"),
        search.isRecorded ? "From an earlier search" : `${search.wrong} wrong, ${search.failed} failed`,
      ),
    fn.sides.length > 0 && fn.sides.every((side) => side.times) && tile("Launches", both(launches)),
    isModel &&
      tile(
        "Wall-clock time",
        both((side) => duration(side.times.model.wallTime)),
        "With copies and gaps",
      ),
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
