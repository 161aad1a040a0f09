// The table of the chosen function's kernels, and the section on the chosen kernel.

const sideSwitcher = (choose) =>
  switcher(
    SIDES.map((side) => side.label),
    view.side,
    choose,
  );

function showKernels() {
  const side = view.function.sides[view.side];
  if (!side) return show("kernels");
  const role = (kernel) => (kernel.isSetUp ? "set-up" : side.times && "not launched");
  const shape = (key) => (kernel) => kernel.launches[0]?.[key].join("×");
  const rate = (key) => (kernel) => kernel[key] > 0 && number(kernel[key]);
  const registersOf = ({ registers }) =>
    registers && [
      `${registers.full} full, ${registers.half} half`,
      registers.privateBytes > 0 && [", ", element("span.bad", `${bytes(registers.privateBytes)} private`)],
    ];
  const columns = [
    { title: "Kernel", isText: true, cell: (kernel) => element("code", kernel.name) },
    ...(side.times
      ? [
          { title: "Launches", cell: (kernel) => String(sum(kernel.launches, (launch) => launch.count) || "") },
          { title: "Global size", cell: shape("global") },
          { title: "Local size", cell: shape("local") },
          {
            title: "Time",
            cell: (kernel) =>
              kernel.launches.length > 0 ? duration(kernel.time) : element("span.plain", role(kernel)),
          },
          {
            title: "Share",
            cell: (kernel) =>
              kernel.time > 0 && [bar(kernel.share, view.side), element("span.share", percent(kernel.share))],
          },
          { title: "GFLOP/s", cell: rate("gflops") },
          { title: "GB/s", cell: rate("gigabytes") },
        ]
      : []),
    report.mesa.version && { title: "Adreno registers", cell: registersOf },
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
  const actions = (schedule) =>
    element(
      "p.actions",
      schedule.split("; ").map((action) => [element("code", action), " "]),
    );
  const origin =
    kernel.scheduled !== undefined
      ? "The kernel has no list of actions. The scheduled TIR below shows its loops and threads."
      : `The kernel keeps the loops and threads of its ${kernel.origins.length > 0 ? "TIR" : "OpenCL"}.`;
  return [
    kernel.schedules.length > 0 ? kernel.schedules.map(actions) : element("p", origin),
    kernel.notes.length > 0 &&
      element(
        "details",
        element("summary", `${count(kernel.notes.length, "note")} from the compiler on these lines`),
        element(
          "ul",
          kernel.notes.map((text) => element("li", withCode(text))),
        ),
      ),
  ];
}

function describeRegisters({ registers, mesaFailure }) {
  if (mesaFailure) return [element("p", "Mesa could not compile this kernel."), element("pre.details", mesaFailure)];
  if (!registers) return element("p", "The registers were not counted. ", prose(report.mesa.whyMissing));
  const figures = [
    [`${registers.full} full, ${registers.half} half`, "registers"],
    [String(registers.waves), "waves"],
    [element(registers.privateBytes > 0 ? "span.bad" : "span", bytes(registers.privateBytes)), "private"],
    [bytes(registers.localBytes), "local"],
    [registers.instructions.toLocaleString("en"), "instructions"],
    [String(registers.maxGroup), "largest group"],
  ];
  return [
    element(
      "dl.figures",
      figures.map(([value, title]) => element("div", element("dt", title), element("dd", value))),
    ),
    note(
      `From Mesa ${report.mesa.version.split("-")[0]} for an Adreno ${report.mesa.model}. `,
      "Qualcomm's compiler will differ.",
    ),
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
  const versions =
    isRescheduled &&
    kernel.source.length > 0 &&
    switcher(["As scheduled", "As written"], Number(isSource), (i) => {
      view.asWritten = i === 1;
      showKernel();
    });
  const advice =
    linked.size > 0 && !(isSource && isRescheduled)
      ? "Point at a line to light up its partners on the other side, and click to scroll to them."
      : isRescheduled
        ? "The kernel has a new schedule, so only the scheduled TIR has links. The mark shows where it came from."
        : "This OpenCL is not what tir2cl makes of the TIR, so their lines are not linked.";
  return [
    element(
      "div.panes",
      pane([element("h3", "TIR"), element("span.aside", isSource && excerpts[0].file), versions], tir),
      pane(element("h3", "OpenCL"), opencl),
    ),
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
    heading(
      element("code", kernel.name),
      element(
        "span.aside",
        kernel.isSetUp && "Runs once, on the constants",
        calls.length > 0 && `For ${shorten(calls.join(", "), 60)}`,
      ),
      sideSwitcher(switchSide),
    ),
    element(
      "div.facts",
      element("div.schedule", element("h3", "Schedule"), describeSchedule(kernel)),
      element("div.registers", element("h3", "On an Adreno"), describeRegisters(kernel)),
    ),
    codePanes(kernel),
  );
  const tir = document.querySelector("#kernel .tir");
  if (tir) reveal(tir, tir.querySelector(".flagged.own") ?? tir.querySelector(".own"));
}
