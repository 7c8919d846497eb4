// Charts made of plain elements. Each has its numbers as a table too, for screen readers.

import { h } from "../core/dom.js";
import { counted } from "../core/format.js";

const GRID_LINES = 4;
const MAX_LABELS = 6;

/** A table in which each row's first cell is its header. */
export const table = (label, names, rows) =>
  h(
    "div.scrolls",
    { tabindex: 0 },
    h(
      "table.numbers",
      { "aria-label": label },
      h(
        "thead",
        h(
          "tr",
          names.map((name) => h("th", { scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        rows.map(([name, ...cells]) =>
          h(
            "tr",
            h("th", { scope: "row" }, name),
            cells.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

export const card = (title, about, ...body) =>
  h("section.card.chart", { "aria-label": title }, h("h2", title), h("p.quiet", about), body);

export const asTable = (label, names, rows) =>
  h(
    "details",
    h("summary", `Show the numbers (${counted(rows.length, "row")})`),
    table(label, names, rows),
  );

function scale(most, whole) {
  const rough = Math.max(most / GRID_LINES, whole ? 1 : 0) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= rough);
  return Array.from(
    { length: Math.max(1, Math.ceil(most / step)) + 1 },
    (_, index) => index * step,
  );
}

/** Stacked columns. `series` are `[name, class]`; `points` are `[label, ...values]`. */
export function columns(series, points, format, { whole = false, axis = format } = {}) {
  const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);
  const lines = scale(
    points.reduce((most, [, ...values]) => Math.max(most, sum(values)), 0),
    whole,
  );
  const share = (value) => ({ "--share": value / lines.at(-1) });
  const labelled = Math.ceil(points.length / MAX_LABELS);
  const column = ([label, ...values], index) =>
    h(
      "div.column",
      {
        title: [label, ...values.map((value, n) => `${series[n][0]}: ${format(value)}`)].join("\n"),
      },
      values.map((value, n) => value > 0 && h("i", { class: series[n][1], style: share(value) })),
      index % labelled === 0 && h("span", label),
    );
  return h(
    "div",
    { "aria-hidden": true },
    h(
      "div.plot",
      lines.map((value) => h("div.rule", { style: share(value) }, h("span", axis(value)))),
      points.map(column),
    ),
    h(
      "ul.legend",
      series.map(([name, category]) => h("li", h("i.swatch", { class: category }), name)),
    ),
  );
}

/** A table with a bar in each row. `rows` are `[name, value, class]`. */
export function ranking(label, rows, format) {
  const most = Math.max(...rows.map(([, value]) => value)) || 1;
  return h(
    "table.shares",
    { "aria-label": label },
    h(
      "tbody",
      rows.map(([name, value, category]) =>
        h(
          "tr",
          h("th", { scope: "row" }, name),
          h(
            "td.share",
            { "aria-hidden": true },
            h("i", { class: category, style: { "--share": value / most } }),
          ),
          h("td", format(value)),
        ),
      ),
    ),
  );
}
