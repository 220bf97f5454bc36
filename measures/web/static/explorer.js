// The address is the only state: every action changes it, and `show` draws what it says.
//
// A view has `draw`, a `title`, its button's `action`, and the `needs` without which it shows its
// `welcome` and `examples`. It may have `isOffered`, and the `measures` and `unit` that it prefers.

import { matrix } from "./matrix.js";
import { pair } from "./pair.js";
import { element, failure, link, OCCURRENCES, quiet, unitName, whole } from "./parts.js";
import { abandonRequests, address, get } from "./requests.js";
import { search } from "./search.js";
import { trend } from "./trend.js";
import { concordance, pattern, term } from "./usage.js";

const VIEWS = { search, concordance, pattern, trend, term, pair, matrix };
const form = document.querySelector("form");
const answer = document.getElementById("answer");
const tabs = [...document.querySelectorAll("[data-view]")];
let info;
let shown;
let latest = 0;

/** Keep the reply of `/api/info`, and offer only the views and options that the source has. */
function adaptTo(described) {
  info = described;
  const { source, total, unit, fingerprint } = info.provenance;
  const header = document.getElementById("source");
  header.title = fingerprint ? `Fingerprint ${fingerprint}` : "";
  header.replaceChildren(element("strong", {}, source), ` · ${whole(total)} ${unitName(unit)}`);
  const measures = info.measures.map(({ name }) => name);
  for (const [name, view] of Object.entries(VIEWS)) {
    tabs.find((tab) => tab.dataset.view === name).hidden = view.isOffered?.(info) === false;
    const offer = (key, values, chosen, label = String) => {
      const options = values.map(
        (value) => new Option(label(value), value, value === chosen, value === chosen),
      );
      fieldsOf(name)
        .find((field) => field.name === key)
        ?.replaceChildren(...options);
    };
    offer(
      "measure",
      measures,
      view.measures?.find((wanted) => measures.includes(wanted)),
    );
    offer("unit", info.units, view.unit, unitName);
    offer("by", info.fields);
  }
}

/** Return the form's fields that belong to a view. */
function fieldsOf(name) {
  return [...form.querySelectorAll(`[data-views~="${name}"] [name]`)];
}

/** Return the values of a view's fields, by name. */
const typedIn = (name) =>
  Object.fromEntries(fieldsOf(name).map((field) => [field.name, field.value]));

/** Show a view's fields with the values in the address, and their defaults for the rest. */
function fill(name, asked) {
  for (const field of form.querySelectorAll("[name]")) {
    field.parentNode.hidden = field.disabled = !fieldsOf(name).includes(field);
    if (field.disabled) continue;
    const options = [...(field.options ?? [])];
    const usual =
      field.defaultValue ?? (options.find((each) => each.defaultSelected) ?? options[0])?.value;
    const value = asked[field.name] ?? usual ?? "";
    if (field.options && !options.some((each) => each.value === value))
      field.append(new Option(value, value));
    field.value = value;
  }
  document.getElementById("slice").hidden = info.fields.length === 0 && !asked.slice;
  form.elements.q.placeholder = VIEWS[name].placeholder ?? "";
  form.querySelector("button").textContent = VIEWS[name].action;
  form.hidden = false;
}

/** Return a view's greeting and examples, shown until it has what it needs. */
function welcome(name, state) {
  const view = VIEWS[name];
  const examples = view.examples.map((example) =>
    link({ view: name, ...state, ...example }, view.title(example)),
  );
  return element(
    "div",
    { class: "welcome" },
    element("h1", {}, view.welcome),
    examples,
    view.help && quiet(view.help),
  );
}

/** Draw what the address says, unless the address changes in the meantime. */
async function show() {
  const turn = ++latest;
  abandonRequests();
  const asked = Object.fromEntries(
    [...new URLSearchParams(location.search)].filter(([, value]) => value),
  );
  const name = Object.hasOwn(VIEWS, asked.view) ? asked.view : "search";
  const view = VIEWS[name];
  const isComplete = view.needs.every((key) => asked[key]);
  const title = isComplete ? view.title(asked).slice(0, 80) : "";
  for (const tab of tabs) {
    tab.setAttribute("aria-current", tab.dataset.view === name ? "page" : "false");
  }
  document.title = isComplete ? `${title} · hitcount` : "hitcount";
  answer.setAttribute("aria-busy", "true");
  let drawn;
  try {
    if (!info) adaptTo(await get("info"));
    fill(name, asked);
    shown = name;
    if (!isComplete)
      fieldsOf(name)
        .find((field) => !field.value)
        ?.focus();
    const state = { ...asked, ...typedIn(name), view: name };
    drawn = isComplete ? await view.draw(state, info) : welcome(name, state);
  } catch (error) {
    drawn = failure(error);
  }
  if (turn !== latest) return;
  const heldFocus = answer.contains(document.activeElement);
  answer.replaceChildren(...[drawn].flat().filter(Boolean));
  if (heldFocus && isComplete) answer.focus({ preventScroll: true });
  answer.setAttribute("aria-busy", "false");
  document.getElementById("status").textContent = isComplete ? `Showing ${title}` : "";
}

/** Go to an address without loading the page again. */
function go(to) {
  if (to !== location.search) history.pushState(null, "", to);
  show();
}

/** Return another view's address with what has been typed. A lone word is a query and a term. */
function switched(name) {
  const state = { view: name, ...typedIn(name) };
  const { q, a } = typedIn(shown);
  const word = /^[\p{L}\p{M}\p{N}]+$/u.exec(q ?? a ?? "")?.[0];
  if (state.q === "") state.q = word;
  if (state.a === "") state.a = word;
  // Two terms never meet in one token.
  if (VIEWS[name].measures && state.unit === OCCURRENCES) state.unit = "";
  return address(state);
}

addEventListener("popstate", show);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  go(address({ view: shown, ...typedIn(shown) }));
});

form.addEventListener("change", ({ target }) => {
  if (target.options && form.checkValidity()) form.requestSubmit();
});

form.elements.slice.addEventListener(
  "focus",
  async ({ target }) => {
    const { rows } = await get("fields", {}, null).catch(() => ({ rows: [] }));
    target.list.replaceChildren(
      ...rows.flatMap((field) => field.examples).map((slice) => new Option(slice)),
    );
  },
  { once: true },
);

addEventListener("click", (event) => {
  const anchor = event.target.closest("a");
  const to = anchor?.getAttribute("href");
  if (!to?.startsWith("?") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!anchor.matches(".more")) scrollTo(0, 0);
  go(anchor.dataset.view && shown ? switched(anchor.dataset.view) : to);
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && shown && !event.target.matches("input, textarea")) {
    event.preventDefault();
    const [field] = fieldsOf(shown);
    field.focus();
    field.select();
  }
});

show();
