// Building elements, and writing numbers. A string only ever becomes a text node, so no name can become markup.

/** `tag` may have classes, as in `td.figure`. Children are nodes, strings or arrays, and empty ones are left out. */
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null && child !== "") node.append(child);
  }
  return node;
}

/** Fills one of the page's sections. An empty one is hidden. */
const show = (id, ...children) => fill(document.getElementById(id), children);

/** A message of tir2cl's as a sentence, in which backticks quote code. */
function prose(message) {
  const sentences = message
    .trim()
    .split(/\n(?:help: |note: )?/)
    .map((line) => line.charAt(0).toUpperCase() + line.slice(1));
  return withCode(sentences.map((line) => line.replace(/[.:]?$/, ".")).join(" "));
}

const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? element("code", part) : part));

/** Buttons of which one is pressed. `choose` gets the position of another. */
function switcher(labels, chosen, choose) {
  const buttons = labels.map((label, i) => {
    const button = element("button", label);
    button.setAttribute("aria-pressed", i === chosen);
    button.onclick = () => choose(i);
    return button;
  });
  return labels.length > 1 && element("div.switcher", buttons);
}

const heading = (title, ...controls) => element("div.heading", element("h2", title), controls);

const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const count = (value, noun, plural = `${noun}s`) => `${value.toLocaleString("en")} ${value === 1 ? noun : plural}`;
const percent = (share) => `${(share * 100).toFixed(1)}%`;
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text);

function duration(microseconds) {
  if (microseconds === 0) return "0";
  if (microseconds < 999.5) return `${number(microseconds)} µs`;
  return microseconds < 999500 ? `${number(microseconds / 1e3)} ms` : `${number(microseconds / 1e6)} s`;
}

function bytes(size) {
  if (size < 1000) return `${size} B`;
  return size < 999500 ? `${number(size / 1e3)} kB` : `${number(size / 1e6)} MB`;
}

/** `ratio` is the time before over the time after. */
const change = (ratio) => (ratio >= 1 ? `${ratio.toFixed(2)}× faster` : `${(1 / ratio).toFixed(2)}× slower`);

/** A column has a `title`, a `cell` function, and is for numbers unless it `isText`. A click opens a row's item. */
function table(columns, items, chosen, open) {
  const shown = columns.filter(Boolean);
  const cell = (tag, column, content) => element(column.isText ? tag : `${tag}.figure`, content);
  const rows = items.map((item) => {
    const row = element(
      "tr",
      shown.map((column) => cell("td", column, column.cell(item) || "–")),
    );
    row.tabIndex = 0;
    row.onclick = () => {
      for (const other of rows) other.classList.toggle("chosen", other === row);
      open(item);
    };
    row.onkeydown = ({ key }) => key === "Enter" && row.click();
    row.classList.toggle("chosen", item === chosen);
    return row;
  });
  const head = element(
    "thead",
    element(
      "tr",
      shown.map((column) => cell("th", column, column.title)),
    ),
  );
  return element("div.table", element("table", head, element("tbody", rows)));
}

const note = (...parts) => element("p.note", parts);
