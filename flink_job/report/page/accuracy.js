// The plots and tables of `comove evaluate`.

/** The Markdown of `evaluation/tables.py`: headings, paragraphs and tables, a blank line apart. */
function fromMarkdown(block) {
  const plain = block.replace(/\*\*|`/g, "");
  if (block.startsWith("#")) return el("h2", plain.replace(/^#+ /, ""));
  if (!block.startsWith("|")) return el(block.startsWith("**") ? "p.warning" : "p", plain);
  const [head, , ...rows] = plain.split("\n").map((line) => line.split("|").slice(1, -1));
  const row = (tag, cells) => el("tr", cells.map((cell) => el(tag, cell.trim())));
  const table = el("table", el("thead", row("th", head)), el("tbody", rows.map((cells) => row("td", cells))));
  return having(el("div.wide", table), { tabIndex: 0 }); // so that keys can scroll it
}

function drawAccuracy({ verdict, plots, tables }) {
  // As an image, an SVG file can run no script.
  const images = Object.entries(plots).map(([name, svg]) =>
    Object.assign(el("img"), { alt: name.replace(/[-_]/g, " "), src: `data:image/svg+xml;base64,${svg}` }));
  const [opening, ...sections] = tables.split(/^(?=## )/m)
    .map((section) => section.trim().split(/\n\n+/).map(fromMarkdown));
  const [title, ...period] = opening, [main, ...rest] = verdict;
  const summary = main && el("div.verdict", el("p", el("b", main)), rest.map((sentence) => el("p", sentence)));
  fill($("accuracy-view"), el("article", title, summary, period, el("div.plots", images), sections));
}
