// How words are used: concordances, what fills a pattern, and a term's collocates and neighbours.

import {
  bar,
  card,
  countLink,
  decimal,
  documentLink,
  downloadLink,
  element,
  failure,
  link,
  meaningOf,
  MOST_ROWS,
  noteList,
  OCCURRENCES,
  quiet,
  table,
  textBehind,
  tally,
  unitName,
  whole,
} from "./parts.js";
import { get } from "./requests.js";
import { advice } from "./search.js";

const FIRST_ROWS = 50;
const MOST_SHOWN = 800;
const RELATED = 20;
const RANKINGS = {
  "log-dice": "logDice is at most 14, and each point less means half as often together.",
  "log-likelihood":
    "Log-likelihood (G²) grows with the evidence that a word is commoner here than elsewhere.",
  pmi: "PMI is how many times commoner a word is here than elsewhere, in bits. It favours rare words.",
};

export const concordance = {
  needs: ["q"],
  isOffered: (info) => info.text,
  action: "Show",
  placeholder: 'a word, "a phrase", "such as *", a NEAR/5 b',
  welcome: "Read every match in its original text",
  examples: ["river", '"in spite of"', "war NEAR/3 peace"].map((q) => ({ q })),
  title: ({ q }) => q,

  async draw(state) {
    const { q, unit, slice, order } = state;
    const limit = rowsWanted(state);
    const asked = { q, unit, slice, ...(order === "sample" ? { sample: limit } : { sort: order }) };
    const [{ rows, provenance }, found] = await Promise.all([
      get("concordance", { ...asked, limit, window: 12 }),
      get("search", { q, unit, slice, limit: "0" }),
    ]);
    const { matches, query } = provenance;
    const units = link(
      { view: "search", q, unit, slice },
      `${whole(found.hits)} of ${whole(provenance.total)} ${unitName(unit)}`,
    );
    const download = downloadLink(
      "concordance",
      { ...asked, limit: MOST_ROWS },
      downloadLabel(asked.sample ?? matches),
    );
    const lines = element(
      "ol",
      { class: "lines" },
      rows.map((row) => line(row, query)),
    );
    return [
      tally(whole(matches), [matches === 1 ? "match in " : "matches in ", units], query),
      advice(found, (q) => ({ ...state, q })),
      matches > 0 &&
        card({ heading: `${whole(rows.length)} of ${whole(matches)}`, download }, lines),
      matches > limit && more(state, limit),
    ];
  },
};

export const pattern = {
  needs: ["q"],
  isOffered: (info) => info.positions,
  action: "List",
  placeholder: '"fruits such as *"',
  welcome: "List what fills a pattern",
  help: "In quotes, * is any word, astro* any word that starts so, and cat|dog either word.",
  examples: ['"such as *"', '"the * of war"', '"strong|powerful *"', '"* *"'].map((q) => ({ q })),
  title: ({ q }) => q,

  async draw(state, info) {
    // Only one pattern can be listed, so several words without quotes can only mean that.
    const isBare =
      /\s|^\*$/.test(state.q.trim()) && !/["“„«]|\b(AND|OR|NOT|O?NEAR)\b/.test(state.q);
    const asked = { q: isBare ? `"${state.q}"` : state.q, slice: state.slice };
    const limit = rowsWanted(state);
    const [
      { rows },
      {
        rows: [all],
      },
    ] = await Promise.all([
      get("ngrams", { ...asked, limit: limit + 1 }),
      get("count", { ...asked, unit: OCCURRENCES }),
    ]);
    const columns = [
      ["Text", (row) => element("bdi", {}, row.ngram)],
      ["", (row) => bar(row.occurrences / rows[0].occurrences), "bars"],
      ["Occurrences", (row) => countLink(row.occurrences, row.query, state, info), "number"],
      [
        "Documents",
        (row) =>
          countLink(row.documents, row.query, state, info, { view: "search", unit: "document" }),
        "number",
      ],
    ];
    const download = downloadLink(
      "ngrams",
      { ...asked, limit: MOST_ROWS },
      downloadLabel(all.hits),
    );
    return [
      tally(
        countLink(all.hits, all.query, state, info),
        all.hits === 1 ? "occurrence" : "occurrences",
        all.query,
      ),
      rows.length > 0
        ? card({ heading: "Commonest first", download }, table(columns, rows.slice(0, limit)))
        : advice(await get("search", { ...asked, limit: "0" }), (q) => ({ ...state, q })),
      rows.length > limit && more(state, limit),
    ];
  },
};

export const term = {
  needs: ["a"],
  isOffered: (info) => info.positions,
  action: "Explore",
  welcome: "Which words stand near a term, and which are like it?",
  examples: ["river", "music", "peace"].map((a) => ({ a })),
  title: ({ a }) => a,
  measures: ["relatedness", "npmi"],

  async draw(state, info) {
    const cards = [collocateCard(state, info), neighbourCard(state, info)].map((each) =>
      each.catch(failure),
    );
    return element("div", { class: "panels even" }, await Promise.all(cards));
  },
};

const rowsWanted = (state) =>
  Math.min(Math.max(parseInt(state.limit) || FIRST_ROWS, 1), MOST_SHOWN);
const downloadLabel = (most) =>
  most > MOST_ROWS ? `Download up to ${whole(MOST_ROWS)}` : undefined;

/** Return a link to more rows, or past the most that are shown a pointer to the download. */
function more(state, limit) {
  if (limit >= MOST_SHOWN) return element("p", { class: "pages quiet" }, "The download has more.");
  const anchor = link({ ...state, limit: 4 * limit }, "Show more");
  anchor.className = "more";
  return element("p", { class: "pages" }, anchor);
}

/** Return one concordance line, with a link to its document. */
function line(row, query) {
  const side = (name) => element("span", { class: name }, element("span", {}, row[name]));
  const text = element(
    "div",
    { dir: "auto" },
    side("left"),
    " ",
    element("mark", {}, row.match),
    " ",
    side("right"),
  );
  return element("li", {}, documentLink(row, query), text);
}

/** Return the card of the words that stand near the term. */
async function collocateCard(state, info) {
  const asked = { term: state.a, measure: state.ranking, window: state.window, slice: state.slice };
  const { rows, provenance } = await get("collocates", { ...asked, limit: RELATED });
  const occurrences = (count, query) => countLink(count, query, state, info, { unit: OCCURRENCES });
  const together = (query) => ({ ...textBehind(query, state, info), unit: OCCURRENCES });
  const columns = [
    ["Word", (row) => link({ ...state, a: row.word }, element("bdi", {}, row.word))],
    // One occurrence can be in several matches of the query, so the count itself is no link.
    ["Near it", (row) => whole(row.joint), "number"],
    ["In all", (row) => occurrences(row.hits, row.query), "number"],
    ["Score", (row) => decimal(row.value, 2), "number"],
    ["Together", (row) => link(together(row.joint_query), "Read")],
  ];
  const about = [
    `The words within ${state.window} tokens of its `,
    occurrences(provenance.matches, provenance.term),
  ];
  if (provenance.matches === 0) {
    const found = await get("search", { q: provenance.term, slice: state.slice, limit: "0" });
    const hint = advice(found, (query) => ({ ...state, a: query.replaceAll("_", " ") }));
    return card({ heading: "Collocates" }, hint || quiet("The corpus never has this term."));
  }
  const most = 2 * state.window * provenance.matches;
  const download = downloadLink("collocates", { ...asked, limit: MOST_ROWS }, downloadLabel(most));
  return card(
    { heading: "Collocates", download },
    quiet(about, ` occurrences. ${RANKINGS[state.ranking]}`),
    table(columns, rows),
  );
}

/** Return the card of the terms that score closest to the term. */
async function neighbourCard(state, info) {
  const { a, measure, unit, slice } = state;
  const asked = { term: a, measure, unit, slice, limit: RELATED };
  const { rows, provenance } = await get("neighbours", asked);
  const columns = [
    ["Term", (row) => link({ ...state, a: row.term }, element("bdi", {}, row.term))],
    ["Hits", (row) => countLink(row.hits, row.query, state, info), "number"],
    [
      "Score",
      (row) => link({ view: "pair", a, b: row.term, measure, unit, slice }, decimal(row.value)),
      "number",
    ],
  ];
  const described = info.measures.find(({ name }) => name === measure);
  return card(
    { heading: "Neighbours", download: downloadLink("neighbours", asked, "Download these") },
    described && meaningOf(described),
    table(columns, rows),
    noteList([provenance.note]),
  );
}
