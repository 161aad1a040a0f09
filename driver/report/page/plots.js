// The three kinds of plot, drawn by Chart.js. Their colours are the style sheet's.

const LEAST_PLOT_HEIGHT = 280;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const translucent = (name, alpha) => Chart.helpers.color(colour(name)).alpha(alpha).rgbString();

/** Shows a plot in the section `id`, between `above` and `below`. A click on a datum calls its `open`. */
function showPlot(id, { above, below, height = LEAST_PLOT_HEIGHT, description, type, data, options }) {
  const canvas = element("canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", description);
  const frame = element("div.plot", canvas);
  frame.style.minHeight = `${height}px`;
  show(id, above, frame, below);

  Chart.defaults.color = colour("muted");
  Chart.defaults.borderColor = colour("line");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Object.assign(Chart.defaults.plugins.legend, { align: "end", onClick: null });
  Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 10, boxHeight: 10 });
  const opener = ([hit]) => hit && data.datasets[hit.datasetIndex].data[hit.index].open;
  const onHover = (_, hits) => (canvas.style.cursor = opener(hits) ? "pointer" : "");
  // Opening a datum may replace this very plot, so it waits until Chart.js is done with the event.
  const onClick = (_, hits) => opener(hits) && queueMicrotask(opener(hits));
  new Chart(canvas, {
    type,
    data,
    options: { animation: false, maintainAspectRatio: false, locale: "en", onHover, onClick, ...options },
  });
}

/** Frees the plot of a section, before that is filled again. */
function clearPlot(id) {
  const canvas = document.querySelector(`#${id} canvas`);
  if (canvas) Chart.getChart(canvas).destroy();
  show(id);
}

/** `rows` have a `label`, and for each of the `sides` a bar with a `time` and an `open`, or nothing. */
function timePlot(rows, sides, isUpright) {
  const [along, across] = isUpright ? ["x", "y"] : ["y", "x"];
  const margins = 64;
  const height = Math.max(LEAST_PLOT_HEIGHT, isUpright ? 0 : margins + rows.length * (sides.length > 1 ? 24 : 20));
  const rowHeight = (height - margins) / rows.length;
  const datasets = sides.map((side, i) => ({
    label: side.label,
    backgroundColor: colour(side.colour),
    borderRadius: 2,
    minBarLength: 2,
    ...(isUpright ? { maxBarThickness: 22 } : { barThickness: Math.min(22, (0.75 * rowHeight) / sides.length) }),
    data: rows.map((row, at) => ({ [along]: at, [across]: row.bars[i]?.time ?? null, open: row.bars[i]?.open })),
  }));
  const label = (at) => shorten(rows[at].label, isUpright ? 16 : 28);
  const times = (at) => sides.map((_, i) => (rows[at].bars[i] ? duration(rows[at].bars[i].time) : "–")).join(" → ");
  // Chart.js would cut off labels that take more than a quarter of the width.
  const afterFit = (axis) => {
    axis.ctx.font = Chart.helpers.toFont(Chart.defaults.font).string;
    if (!isUpright) axis.width = 12 + Math.max(...axis.ticks.map((tick) => axis.ctx.measureText(tick.label).width));
  };
  const axisOfRows = (ticks) => ({
    type: "category",
    offset: true,
    grid: { display: false, drawBorder: false },
    ticks,
    afterFit,
  });
  return {
    type: "bar",
    description: "Kernel time as bars",
    height,
    data: { labels: rows.map((_, at) => at), datasets },
    options: {
      indexAxis: along,
      interaction: { mode: "nearest", axis: along, intersect: false },
      scales: {
        [along]: axisOfRows({ autoSkip: isUpright, callback: label, color: colour("text") }),
        [across]: { beginAtZero: true, ticks: { callback: duration, maxTicksLimit: 5, maxRotation: 0 } },
        ...(!isUpright && {
          figures: { ...axisOfRows({ autoSkip: false, callback: times }), axis: "y", position: "right" },
        }),
      },
      plugins: {
        legend: { display: sides.length > 1 },
        tooltip: {
          displayColors: false,
          filter: (_, i) => i === 0,
          callbacks: {
            title: ([item]) => item && shorten(rows[item.dataIndex].label, 70),
            label: (item) => times(item.dataIndex),
          },
        },
      },
    },
  };
}

/** A logarithmic axis with round ticks, and room for all `values`. */
function logarithmic(title, values, format = number, margin = 2) {
  const min = values.reduce((a, b) => Math.min(a, b)) / margin;
  const max = values.reduce((a, b) => Math.max(a, b)) * margin;
  const steps = max / min < 8 ? [1, 1.5, 2, 3, 5, 7] : max / min < 300 ? [1, 3] : [1];
  const ticks = [];
  for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; ++power) {
    for (const step of steps) ticks.push({ value: step * 10 ** power });
  }
  return {
    type: "logarithmic",
    min,
    max,
    title: { display: title !== "", text: title },
    afterBuildTicks: (axis) => (axis.ticks = ticks.filter(({ value }) => min <= value && value <= max)),
    ticks: { callback: format, maxRotation: 0 },
  };
}

/** `groups` have a `label`, a `colour` and `points`: a `name`, a `time`, a `share`, two rates and an `open`. */
function rooflinePlot(groups, roofs) {
  const datasets = groups.map((group) => ({
    label: group.label,
    order: -groups.indexOf(group),
    backgroundColor: translucent(group.colour, 0.6),
    borderColor: colour(group.colour),
    hitRadius: 3,
    data: group.points.map((point) => ({ ...point, x: point.gflops / point.gigabytes, y: point.gflops })),
    radius: ({ raw }) => 3 + 9 * Math.sqrt(raw?.share ?? 0),
    hoverRadius: ({ raw }) => 5 + 9 * Math.sqrt(raw?.share ?? 0),
  }));
  const points = datasets.flatMap((dataset) => dataset.data);
  const ridge = roofs && roofs.gflops / roofs.gigabytes;
  const roofAt = (x) => Math.min(roofs.gflops, x * roofs.gigabytes);
  const x = logarithmic("FLOP per byte", points.map((point) => point.x).concat(roofs ? [ridge / 2, ridge * 2] : []));
  const y = logarithmic(
    "GFLOP/s",
    points.map((point) => point.y).concat(roofs ? [roofs.gflops, roofs.gflops / 4] : []),
  );
  if (roofs) {
    const start = Math.max(x.min, y.min / roofs.gigabytes);
    datasets.push({
      label: "Measured roofs",
      order: -groups.length,
      showLine: true,
      radius: 0,
      hitRadius: 0,
      hoverRadius: 0,
      borderWidth: 1.5,
      borderColor: colour("text"),
      backgroundColor: colour("text"),
      data: [start, ridge, x.max].map((at) => ({ x: at, y: roofAt(at) })),
    });
  }
  const describe = ({ raw }) => [
    ` ${duration(raw.time)}: ${number(raw.gflops)} GFLOP/s, ${number(raw.gigabytes)} GB/s`,
    ...(roofs ? [` ${number((100 * raw.y) / roofAt(raw.x))}% of the roof`] : []),
  ];
  return {
    type: "scatter",
    description: "A roofline with a point for each kernel",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", intersect: true },
      scales: { x, y },
      plugins: {
        legend: { reverse: true },
        tooltip: {
          filter: ({ raw }, i) => raw.name && i === 0,
          callbacks: { title: ([item]) => item && shorten(item.raw.name, 70), label: describe },
        },
      },
    },
  };
}

/** The best time so far against the seconds of the search, beside the time to beat. */
function searchPlot(search) {
  const steps = search.progress.map((step) => ({ x: step.seconds, y: Math.max(step.time, 0.001), tried: step.tried }));
  const end = steps.at(-1).x;
  const isGain = ({ dataIndex: i }) => i === 0 || steps[i]?.y < steps[i - 1]?.y;
  const line = (label, name, more) => ({ label, borderColor: colour(name), backgroundColor: colour(name), ...more });
  const datasets = [
    line("Best so far", "after", {
      data: steps,
      stepped: true,
      borderWidth: 2,
      radius: (at) => (isGain(at) ? 4 : 1.5),
    }),
  ];
  if (search.before > 0) {
    const data = [0, end].map((x) => ({ x, y: search.before }));
    datasets.push(
      line("Plain compile", "before", { data, borderWidth: 1.5, segment: { borderDash: [6, 4] }, radius: 0 }),
    );
  }
  return {
    type: "line",
    description: "The best time so far, as the search went on",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: {
        x: {
          type: "linear",
          min: 0,
          max: Math.ceil(end * 1.02),
          title: { display: true, text: "Seconds of search" },
          ticks: { includeBounds: false },
        },
        y: logarithmic(
          "",
          datasets.flatMap(({ data }) => data.map(({ y }) => y)),
          duration,
          1.3,
        ),
      },
      plugins: {
        tooltip: {
          filter: (item) => item.datasetIndex === 0,
          callbacks: {
            title: ([item]) => item && `After ${count(item.raw.tried, "candidate")}`,
            label: ({ raw }) => ` ${duration(raw.y)}`,
          },
        },
      },
    },
  };
}
