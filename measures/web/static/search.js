// The view of a search: its count, its best documents, and what may have been meant.

import {
  card,
  code,
  documentLink,
  downloadLink,
  element,
  link,
  quiet,
  sentence,
  tally,
  unitName,
  whole,
} from "./parts.js";
import { get } from "./requests.js";

const PAGE = 10;
const MOST_HITS = 100;

export const search = {
  needs: ["q"],
  action: "Search",
  placeholder: 'words, "a phrase", OR, NOT, a NEAR/5 b, prefix*',
  welcome: "Search the corpus, and count its hits exactly",
  examples: ["volcano", '"solar system" planet', "river NEAR/3 bank", "astronom* -star"].map(
    (q) => ({ q }),
  ),
  title: ({ q }) => q,

  async draw(state, info) {
    const asked = { q: state.q, unit: state.unit, slice: state.slice };
    if (!info.searchable) {
      const {
        rows: [row],
        provenance,
      } = await get("count", asked);
      return [
        hitTally(row, provenance),
        quiet(sentence(row.note || "This source has counts, but no documents.")),
      ];
    }
    const pageAt = (page) => get("search", { ...asked, limit: PAGE, offset: (page - 1) * PAGE });
    let page = Math.min(Math.max(parseInt(state.page) || 1, 1), 1e12);
    let found = await pageAt(page);
    const pages = Math.ceil(found.documents / PAGE);
    if (page > pages && pages > 0) found = await pageAt((page = pages));
    const download = downloadLink(
      "search",
      { ...asked, limit: MOST_HITS },
      found.documents > MOST_HITS ? `Download the first ${MOST_HITS}` : undefined,
    );
    const lines = info.text && link({ view: "concordance", ...asked }, "See every match");
    return [
      hitTally(found, found.provenance),
      advice(found, (q) => ({ ...state, q, page: "" })),
      pages > 0 && card({ heading: "Best documents", download: [lines, download] }, hitList(found)),
      pages > 1 &&
        element(
          "nav",
          { class: "pages", "aria-label": "Pages" },
          page > 1 && link({ ...state, page: page - 1 }, "← Previous"),
          element("span", {}, `Page ${whole(page)} of ${whole(pages)}`),
          page < pages && link({ ...state, page: page + 1 }, "Next →"),
        ),
    ];
  },
};

function hitTally({ hits, query }, { total, unit }) {
  return tally(whole(hits), `of ${whole(total)} ${unitName(unit)}`, query);
}

/** Say which of a search's words are in no document, and what may have been meant. */
export function advice({ unknown, suggestion }, stateFor) {
  const words = unknown.map((word, at) => [at > 0 && " or ", code(word)]);
  const parts = [
    unknown.length > 0 && ["No document has ", words, ". "],
    suggestion && ["Did you mean ", link(stateFor(suggestion), suggestion), "?"],
  ];
  return parts.some(Boolean) && element("p", { class: "advice" }, parts);
}

/** Return a search's hits, each with its link, score and snippet. */
export function hitList({ rows, query }) {
  const items = rows.map((hit) =>
    element(
      "li",
      {},
      element("h3", {}, documentLink(hit, query), rank(hit.score)),
      element("p", { dir: "auto" }, highlighted(hit)),
    ),
  );
  return element("ol", { class: "hits" }, items);
}

/** Return a hit's BM25F score as a label. */
function rank(score) {
  const title = "How well the document fits the query. It orders the results.";
  return element("span", { class: "quiet", title }, `BM25F ${score.toFixed(2)}`);
}

/** Return a hit's snippet as text and `<mark>` elements. */
function highlighted({ snippet, highlights }) {
  const points = [...snippet]; // The ranges count code points, which a string's indices do not.
  const edges = [0, ...highlights.flat(), points.length];
  return edges.slice(1).map((end, at) => {
    const text = points.slice(edges[at], end).join("");
    return at % 2 ? element("mark", {}, text) : text;
  });
}
