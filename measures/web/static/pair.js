// The view of two terms: their counts, their scores, and how one score came about.

import {
  card,
  code,
  countLink,
  decimal,
  downloadLink,
  element,
  folded,
  link,
  meaningOf,
  noteList,
  OCCURRENCES,
  quiet,
  sentence,
  shape,
  table,
  unitName,
} from "./parts.js";
import { get } from "./requests.js";
import { hitList } from "./search.js";

const MEETINGS = 3;
const LONGEST_QUERY = 1_000;
const PLAIN_MEASURE = "npmi";

export const pair = {
  needs: ["a", "b"],
  action: "Compare",
  welcome: "How close are two terms, and why?",
  examples: [
    ["dog", "cat"],
    ["gold", "silver"],
    ["sun", "moon"],
  ].map(([a, b]) => ({ a, b })),
  title: ({ a, b }) => `${a} and ${b}`,
  measures: ["jcn-cic", PLAIN_MEASURE],

  async draw(state, info) {
    const { a, b, unit, slice, measure } = state;
    const defaults = info.measures.filter((each) => each.default).map(({ name }) => name);
    const scored = { a, b, unit, slice, measure: [...new Set([...defaults, measure])] };
    const [scores, explained] = await Promise.all([
      get("score", scored),
      get("explain", { ...scored, measure: [measure, PLAIN_MEASURE] }),
    ]);
    // Measures read a term differently, so the hits are those of the one that is explained.
    const counting = explained.rows.find((row) => termQueries(row));
    const counts = counting && (await get("count", { q: termQueries(counting), unit, slice })).rows;
    const download = downloadLink("explain", { ...scored, measure });
    return element(
      "div",
      { class: "panels" },
      element(
        "div",
        {},
        counts && overlapCard(counts, counting.measure, state, info),
        scoreCard(scores.rows, downloadLink("score", scored), state, info),
      ),
      element(
        "div",
        {},
        workingCard(explained.rows[0], download, state, info),
        counts && info.searchable && (await meetingCard(counts[2].query, state, info)),
      ),
    );
  },
};

/** Return a measure's queries for each term and for both, unless they are too long to send. */
function termQueries({ steps }) {
  const ofTerms = steps.filter(({ kind, text }) => kind === "term" || /^h\([ab]\):/.test(text));
  const [first, second] = ofTerms.map(({ query }) => query.length < LONGEST_QUERY && query);
  const both = steps.find(({ text }) => text.startsWith("h(a,b):"))?.query;
  return first && second ? [first, second, both || `(${first}) AND (${second})`] : null;
}

/** Return the card of each measure's score. A row's link explains that measure. */
function scoreCard(rows, download, state, info) {
  const lines = rows.map(({ measure, value }) => {
    const { title, distance, meaning } = info.measures.find(({ name }) => name === measure) ?? {};
    return element(
      "tr",
      { "aria-current": measure === state.measure ? "true" : null },
      element("th", { scope: "row" }, link({ ...state, measure }, measure)),
      element("td", { class: "quiet", title }, meaning, distance && " Lower is closer."),
      element(
        "td",
        { class: "number" },
        link({ ...state, measure }, value === null ? "no score" : decimal(value)),
      ),
    );
  });
  const notes = noteList(rows.flatMap(({ note }) => note.split("; ")));
  return card(
    { heading: "Scores", download },
    element("table", { class: "rows scores" }, lines),
    notes,
  );
}

/** Return the card of each term's hits and their joint hits. */
function overlapCard([first, second, both], measure, state, info) {
  const figure = (side, name, { query, hits }) =>
    element(
      "div",
      { class: side },
      element("dt", {}, element("bdi", {}, name)),
      element("dd", {}, countLink(hits, query, state, info)),
    );
  const figures = [
    figure("first", state.a, first),
    figure("both", "both", both),
    figure("second", state.b, second),
  ];
  const isDrawn = first.hits > 0 && second.hits > 0 && both.hits !== null;
  return card(
    { heading: `Hits, in ${unitName(state.unit)}` },
    isDrawn && venn(first.hits, second.hits, both.hits),
    element("dl", { class: "overlap" }, figures),
    element(
      "p",
      { class: "quiet clamped reading" },
      `${measure} counts `,
      code(first.query),
      " and ",
      code(second.query),
      ".",
    ),
  );
}

/** Return two circles whose areas are the counts, and whose shared area is the joint count. */
function venn(first, second, both) {
  const most = Math.max(first, second);
  const [r, s] = [first, second].map((hits) => Math.sqrt(hits / most));
  // The distance between the centres has no closed form, so it is found by bisection.
  let [near, far] = [Math.abs(r - s), r + s];
  for (let step = 0; step < 30; step++) {
    const middle = (near + far) / 2;
    [near, far] =
      sharedArea(r, s, middle) > (Math.PI * both) / most ? [middle, far] : [near, middle];
  }
  const apart = both ? far : r + s + 0.15;
  const [left, right] = [Math.min(-r, apart - s), Math.max(r, apart + s)];
  return shape(
    "svg",
    {
      class: "venn",
      viewBox: `${left - 0.05} -1.05 ${right - left + 0.1} 2.1`,
      "aria-hidden": "true",
    },
    shape("circle", { class: "first", r }),
    shape("circle", { class: "second", r: s, cx: apart }),
  );
}

/** Return the area that two circles share, from their radii and how far apart they are. */
function sharedArea(r, s, apart) {
  const segment = (own, other) => {
    const angle = 2 * Math.acos((apart ** 2 + own ** 2 - other ** 2) / (2 * apart * own));
    return (own ** 2 * (angle - Math.sin(angle))) / 2;
  };
  return segment(r, s) + segment(s, r);
}

/** Return the card that explains one score: its tree, its formula and its counts. */
function workingCard({ a, b, measure, value, steps, paths, note }, download, state, info) {
  const isDrawn = paths.length > 0 && value !== null;
  const formulas = steps.filter(({ kind }) => kind === "formula");
  const others = steps.filter(({ kind }) => kind !== "formula" && !(isDrawn && kind === "path"));
  const valueOf = ({ kind, value, query }) => {
    const linked = query.length < 2 * LONGEST_QUERY && query;
    if (kind === "count" || kind === "total") return countLink(value, linked, state, info);
    if (value !== null) return decimal(value);
    return (
      linked &&
      info.text &&
      link({ view: "concordance", q: query, unit: OCCURRENCES, slice: state.slice }, "text")
    );
  };
  const columns = [
    ["Step", ({ kind }) => kind, "quiet unbroken"],
    ["", ({ text }) => text],
    ["Value", valueOf, "number"],
  ];
  const described = info.measures.find(({ name }) => name === measure);
  return card(
    { heading: `How ${measure} got there`, download },
    described && meaningOf(described),
    value === null && element("p", {}, "There is no score: ", sentence(note.split("; ")[0])),
    isDrawn && tree(paths, [a, b]),
    formulas.map(({ text }) =>
      element("p", { class: "formula" }, text.replaceAll(" = ", "\n  = ").replace("\n ", "")),
    ),
    others.length > 0 && folded("Each count and step", paths.length === 0, table(columns, others)),
    noteList(note.split("; ").slice(value === null ? 1 : 0)),
  );
}

/** Return the paths down from the common subsumer to the two terms. */
function tree(paths, terms) {
  const node = (tag, { id, label, definition }, attributes) =>
    element(tag, { title: definition ? `${id}: ${definition}` : id, ...attributes }, label);
  // Two terms of one sense have one path between them, and each is shown as it was typed.
  const branch = (term, side) => {
    const [sense, ...above] = paths[side] ?? paths[0];
    return [...above.slice(0, -1).reverse(), { ...sense, label: term }].map((each) =>
      node("li", each),
    );
  };
  return element(
    "div",
    { class: "tree" },
    node("div", paths[0].at(-1), { class: "subsumer" }),
    element("div", { class: "fork" }),
    terms.map((term, side) => element("ol", {}, branch(term, side))),
  );
}

/** Return the card of a few passages that hold both terms. */
async function meetingCard(query, state, info) {
  const unit =
    state.unit === "document" && info.units.includes("passage:50") ? "passage:50" : state.unit;
  const found = await get("search", { q: query, unit, slice: state.slice, limit: MEETINGS });
  const all = countLink(found.hits, query, state, info, { unit });
  return card(
    { heading: "Where they meet" },
    found.hits > 0 && hitList(found),
    found.hits
      ? quiet(all, ` of the ${unitName(unit)} hold both.`)
      : quiet(`None of the ${unitName(unit)} holds both.`),
  );
}
