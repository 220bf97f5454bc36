// The view of hits per million for each value of a field, as a chart and a table.

import {
  bar,
  card,
  countLink,
  decimal,
  downloadLink,
  element,
  folded,
  OCCURRENCES,
  quiet,
  shape,
  table,
  textBehind,
  unitName,
  whole,
} from "./parts.js";
import { address, get } from "./requests.js";

const MOST_LISTED = 1_000;
const MOST_PLOTTED = 5_000;
const COLOURS = 6;
const DATE = /^\d{4}-\d\d/;

export const trend = {
  needs: ["q"],
  isOffered: (info) => info.fields.length > 0,
  action: "Draw",
  placeholder: 'queries, separated by commas: war, peace, "free trade"',
  welcome: "Follow words over time, or across any field",
  examples: ["war, peace", "liberty, freedom", "railroad*, internet"].map((q) => ({ q })),
  title: ({ q }) => q,
  unit: OCCURRENCES,

  async draw(state, info) {
    const queries = state.q.match(/(?:["“][^"”]*["”]?|[^,])+/g)?.map((query) => query.trim());
    const asked = { q: [...new Set(queries)], by: state.by, unit: state.unit, slice: state.slice };
    const rows = distinct((await get("trend", asked)).rows);
    const names = [...new Set(rows.map((row) => row.query))];
    const colourOf = (query) => colourClass(names.indexOf(query));
    const isOrdered = rows.every(({ value }) => typeof value === "number" || DATE.test(value));
    const isPlotted = isOrdered && rows.length > names.length && rows.length <= MOST_PLOTTED;
    const highest = rows.reduce((most, row) => Math.max(most, row.per_million), 0);
    const columns = [
      [state.by, (row) => element("bdi", {}, String(row.value))],
      ["Query", (row) => element("bdi", {}, row.query)],
      [
        "",
        (row) => element("span", { class: colourOf(row.query) }, bar(row.per_million / highest)),
        "bars",
      ],
      [
        "Hits",
        (row) => countLink(row.hits, row.slice && row.query, state, info, { slice: row.slice }),
        "number",
      ],
      ["Of", (row) => whole(row.total), "number minor"],
      ["Per million", (row) => decimal(row.per_million, 1), "number"],
    ];
    const listing = [
      table(columns, byValue(rows).slice(0, MOST_LISTED)),
      rows.length > MOST_LISTED && quiet(`The download has all ${whole(rows.length)} rows.`),
    ];
    const pointLink = (row) =>
      row.slice && address({ ...textBehind(row.query, state, info), slice: row.slice });
    const legend = names.map((name) =>
      element("span", { class: `key ${colourOf(name)}` }, element("bdi", {}, name)),
    );
    return card(
      {
        heading: `Hits per million ${unitName(state.unit)}, by ${state.by}`,
        download: downloadLink("trend", asked),
      },
      isPlotted && element("p", { class: "legend" }, legend),
      isPlotted && chart(rows, names, highest, colourOf, pointLink),
      isPlotted && quiet("A point opens the text behind it."),
      isPlotted ? folded("The numbers", false, listing) : listing,
    );
  },
};

/** Return the classes of the line at a place. Past the last colour, lines are dashed. */
const colourClass = (at) => (at < COLOURS ? `colour-${at}` : `colour-${at % COLOURS} dashed`);

/** Return one row for each query and value. `war` and `War` are read as the same query. */
const distinct = (rows) => [
  ...new Map(rows.map((row) => [`${row.query}\n${row.value}`, row])).values(),
];

/** Put the rows of each value together. They come a query at a time, the values in order. */
function byValue(rows) {
  const groups = new Map(rows.map(({ value }) => [value, []]));
  for (const row of rows) groups.get(row.value).push(row);
  return [...groups.values()].flat();
}

/** Return round numbers from `low` to `high`, about `count` of them. */
function ticks(low, high, count) {
  const least = (high - low) / count;
  const step = [1, 2, 5, 10]
    .map((each) => each * 10 ** Math.floor(Math.log10(least)))
    .find((each) => each >= least);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

/** Return a line chart. Its places are percentages, so it fits any width and its text stays. */
function chart(rows, names, highest, colourOf, pointLink) {
  const isDated = typeof rows[0].value === "string";
  const placeOf = (value) => (isDated ? Date.parse(value.slice(0, 10)) : value);
  const [first, last] = [rows[0].value, rows.at(-1).value];
  const top = 1.05 * (highest || 1);
  const x = (value) =>
    `${(100 * (placeOf(value) - placeOf(first))) / (placeOf(last) - placeOf(first) || 1)}%`;
  const y = (rate) => `${100 - (100 * rate) / top}%`;
  const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
  const isWhole = rows.every(({ value }) => Number.isInteger(value));
  const marks = isDated
    ? [first, last]
    : ticks(first, last, 6).filter((value) => !isWhole || Number.isInteger(value));

  const grid = ticks(0, top, 6).map((rate) => [
    shape("line", { class: "grid", x2: "100%", y1: y(rate), y2: y(rate) }),
    shape("text", { x: -8, y: y(rate), dy: 4, "text-anchor": "end" }, compact.format(rate)),
  ]);
  const labels = marks.map((value, at) => {
    const anchor = isDated ? ["start", "end"][at] : "middle";
    return shape("text", { x: x(value), y: "100%", dy: 20, "text-anchor": anchor }, String(value));
  });
  const series = names.map((name) => {
    const own = rows.filter((row) => row.query === name);
    const strokes = own
      .slice(1)
      .map((row, at) =>
        shape("line", {
          x1: x(own[at].value),
          y1: y(own[at].per_million),
          x2: x(row.value),
          y2: y(row.per_million),
        }),
      );
    const points = own.map((row) =>
      shape(
        "a",
        { href: pointLink(row), tabindex: -1 },
        shape("title", {}, `${name}, ${row.value}: ${whole(row.hits)} of ${whole(row.total)}`),
        shape("circle", {
          cx: x(row.value),
          cy: y(row.per_million),
          r: own.length > 60 ? 1.5 : 3.5,
        }),
      ),
    );
    return shape("g", { class: colourOf(name) }, strokes, points);
  });
  const drawing = shape(
    "svg",
    { role: "img", "aria-label": "A line for each query. The numbers follow." },
    grid,
    labels,
    series,
  );
  return element("div", { class: "chart" }, drawing);
}
