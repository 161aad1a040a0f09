// TIR beside OpenCL. Each line carries the number of the TIR line that it is or came from, and lines with the same
// number light up together.

/** Each group of a pattern is one of `TOKEN_CLASSES`. */
const TOKEN_CLASSES = ["comment", "string", "number", "keyword", "name"];
const syntax = (comment, keywords, names) =>
  new RegExp(`(${comment})|("(?:[^"\\\\]|\\\\.)*")|\\b(\\d[\\w.]*)|(\\b(?:${keywords.join("|")})\\b)|(${names})`, "g");
const TIR_SYNTAX = syntax(
  "#.*",
  ["def", "for", "in", "with", "as", "if", "elif", "else", "while", "and", "or", "not", "return", "assert", "lambda"],
  "\\b[TR](?:\\.\\w+)+",
);
const OPENCL_SYNTAX = syntax(
  "//.*|^\\s*#.*",
  ["__[a-z_]+", "for", "if", "else", "while", "return", "break", "continue", "const", "restrict", "typedef"],
  "\\b(?:u?(?:char|short|int|long)|half|float|double|bool|void|image2d(?:_array)?_t)\\d*\\b",
);

function highlight(text, pattern) {
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(pattern)) {
    const kind = TOKEN_CLASSES[match.slice(1).findIndex((group) => group !== undefined)];
    parts.push(text.slice(done, match.index), element(`span.${kind}`, match[0]));
    done = match.index + match[0].length;
  }
  return [parts, text.slice(done)];
}

/** A long line wraps, and goes on a little to the right of its own start. */
function codeLine(shownNumber, text, margin, pattern) {
  const code = text.trimStart();
  const body = element("span.text", highlight(code, pattern));
  body.style.setProperty("--indent", Math.max(text.length - code.length - margin, 0));
  return element("div.line", element("span.gutter", String(shownNumber)), body);
}

/** `marks` gives a class to each line in a set. */
function tirPane(excerpts, linked, marks) {
  const parts = excerpts.map((excerpt) => {
    const lines = excerpt.text.split("\n");
    const margin = lines[0].length - lines[0].trimStart().length;
    const rows = lines.map((text, i) => {
      const row = codeLine(excerpt.firstLineInFile + i, text, margin, TIR_SYNTAX);
      const line = excerpt.firstLine + i;
      if (linked.has(line)) row.dataset.line = line;
      for (const [name, set] of Object.entries(marks)) row.classList.toggle(name, set.has(line));
      return row;
    });
    return [excerpts.length > 1 && element("div.file", excerpt.file), rows];
  });
  return element("div.code.tir", parts);
}

function openclPane(kernel, linked) {
  const rows = kernel.opencl
    .trimEnd()
    .split("\n")
    .map((text, i) => {
      const row = codeLine(i + 1, text, 0, OPENCL_SYNTAX);
      if (linked.has(kernel.origins[i])) row.dataset.line = kernel.origins[i];
      return row;
    });
  return element("div.code.opencl", rows);
}

/** The lines of the excerpts that some OpenCL came from. */
function linkedLines(kernel, excerpts) {
  const ranges = excerpts.map(({ firstLine, text }) => [firstLine, firstLine + text.split("\n").length]);
  return new Set(kernel.origins.filter((line) => ranges.some(([first, end]) => first <= line && line < end)));
}

/** Scrolls a pane, and never the page, until the row can be seen. */
function reveal(pane, row) {
  if (!row) return;
  const top = row.offsetTop - pane.scrollTop;
  if (top < 0 || top + row.offsetHeight > pane.clientHeight) pane.scrollTop = row.offsetTop - pane.clientHeight / 4;
}

/** The pointer lights up a line's partners. A click keeps them lit, and scrolls the other pane to them. */
function link(panes) {
  const mark = (name, line) => {
    for (const pane of panes) {
      for (const row of pane.querySelectorAll(`.${name}`)) row.classList.remove(name);
      if (line) for (const row of pane.querySelectorAll(`[data-line="${line}"]`)) row.classList.add(name);
    }
  };
  for (const pane of panes) {
    pane.onmouseover = ({ target }) => mark("lit", target.closest(".line")?.dataset.line);
    pane.onmouseleave = () => mark("lit");
    pane.onclick = ({ target }) => {
      const row = target.closest(".line:not(.pinned)");
      mark("pinned", row?.dataset.line);
      for (const other of panes) if (other !== pane) reveal(other, other.querySelector(".pinned"));
    };
  }
}
