// What the views share. Text reaches the page only as text nodes, never as markup.

import { address } from "./requests.js";

export const OCCURRENCES = "passage:1";
export const MOST_ROWS = 10_000;
const OPEN_NOTES = 4;

/** Set a node's attributes and children, leaving out those that are null or false. */
function filled(node, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    // The page's security policy forbids a style attribute, but not the style object.
    if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const element = (tag, ...rest) => filled(document.createElement(tag), ...rest);
export const shape = (tag, ...rest) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);
export const quiet = (...children) => element("p", { class: "quiet" }, ...children);
export const code = (text) => element("code", {}, element("bdi", {}, text));
export const link = (state, ...children) => element("a", { href: address(state) }, ...children);

/** Return a box with a heading, and with any links at its top right. */
export function card({ heading, download }, ...children) {
  const top =
    (heading || download) && element("div", { class: "top" }, element("h2", {}, heading), download);
  return element("section", { class: "card" }, top, ...children);
}

/** Return a link that saves an API route's rows as TSV. */
export function downloadLink(route, parameters, label = "Download") {
  const href = `/api/${route}${address({ ...parameters, format: "tsv" })}`;
  return element(
    "a",
    { class: "download", href, download: "", title: "As tab-separated text" },
    label,
  );
}

/** Return a table. A column is a heading, a function from a row to a cell, and maybe a class. */
export function table(columns, rows) {
  const heads = columns.map(([heading, , kind]) =>
    element("th", { scope: "col", class: kind }, heading),
  );
  const line = (row) =>
    element(
      "tr",
      {},
      columns.map(([, cell, kind]) => element("td", { class: kind }, cell(row))),
    );
  const body = [
    element("thead", {}, element("tr", {}, heads)),
    element("tbody", {}, rows.map(line)),
  ];
  return element("div", { class: "scrolls" }, element("table", { class: "rows" }, body));
}

/** Return content that opens and closes under a summary. */
export const folded = (summary, isOpen, ...children) =>
  element("details", { open: isOpen ? "" : null }, element("summary", {}, summary), ...children);

/** Return a bar that fills a share of its cell. */
export function bar(share) {
  return element("span", { class: "bar", style: { width: `${100 * Math.max(share || 0, 0)}%` } });
}

/** Return the server's words as a sentence, with what stands in backticks set as code. */
export function sentence(text) {
  const parts = text.replace(/([^.?!])$/, "$1.").split("`");
  return parts.map((part, at) => (at % 2 ? code(part) : part));
}

/** Return an error as a card. One that starts by quoting the user's text keeps its case. */
export function failure({ message }) {
  const kind = /^[a-z]/.test(message) ? "card error capitalised" : "card error";
  return element("p", { class: kind, role: "alert" }, sentence(message));
}

/** Return the distinct notes as a list, folded if it is long, or false if there are none. */
export function noteList(notes) {
  const items = [...new Set(notes.filter(Boolean))].map((note) =>
    element("li", {}, sentence(note)),
  );
  const list = element("ul", { class: "notes quiet" }, items);
  return items.length > OPEN_NOTES
    ? folded(`${items.length} notes`, false, list)
    : items.length > 0 && list;
}

/** Return a paragraph on what a measure means, and how its values run. */
export function meaningOf(measure) {
  const range = measure.range.replaceAll("inf", "∞").replaceAll("-", "−");
  return quiet(
    element("strong", {}, measure.title),
    `. ${measure.meaning} From ${range}; ${measure.direction}.`,
  );
}

/** Return a view's headline: a large count, what it counts, and how the query was read. */
export function tally(count, what, query) {
  const reading = element("span", { class: "quiet" }, "read as ", code(query));
  return element(
    "p",
    { class: "tally" },
    element("strong", {}, count),
    " ",
    element("span", {}, what),
    " ",
    reading,
  );
}

/** Return the state of the view that shows a query's matches. */
export function textBehind(q, { unit, slice }, info) {
  return { view: info.text ? "concordance" : "search", q, unit, slice };
}

/** Link a count to the text behind it, in the view's unit and slice unless `changes` differ. */
export function countLink(count, query, state, info, changes = {}) {
  if (!count || !query || !info.searchable) return whole(count);
  return link({ ...textBehind(query, state, info), ...changes }, whole(count));
}

/** Return a link to a document's page, scrolled to the query's match. */
export function documentLink({ number, title, id, position }, query) {
  const name = title.trim() || `Document ${id}`;
  const href = `/documents/${number}${address({ q: query, at: position })}#match`;
  return element("a", { href, title: name, dir: "auto" }, name);
}

/** Return a count with its thousands separated. */
export const whole = (count) => (count === null ? "unknown" : count.toLocaleString("en"));

/** Return a score as text, with ∞ for an infinity and a dash for no answer. */
export function decimal(value, digits = 4) {
  if (typeof value !== "number") return { inf: "∞", "-inf": "−∞" }[value] ?? "–";
  const isTiny = digits > 2 && value !== 0 && Math.abs(value) < 0.001;
  const fixed = value.toLocaleString("en", {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
  const text = isTiny ? value.toExponential(2) : fixed;
  return text.replaceAll("-", /[1-9]/.test(text) ? "−" : "");
}

/** Return the plural name of a unit. */
export function unitName(unit) {
  if (unit === "document") return "documents";
  return unit === OCCURRENCES ? "tokens" : `${unit.split(":")[1] ?? 50}-token passages`;
}
