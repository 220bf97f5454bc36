// The heat map: one measure on all pairs of the pasted terms.

import { card, decimal, downloadLink, element, meaningOf, noteList, quiet } from "./parts.js";
import { address, get } from "./requests.js";

const STEPS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const MOST_WITH_NUMBERS = 16;
// These cells are not measurements, so they stay off the colour scale.
const UNSCALED = { never: "never meet", unanswered: "no answer", itself: "a term with itself" };

export const matrix = {
  needs: ["terms"],
  action: "Draw",
  welcome: "See at a glance which terms belong together",
  examples: [
    "dog, cat, horse, car, truck, bicycle, piano, violin, guitar",
    "sun, moon, planet, river, lake, sea",
  ].map((terms) => ({ terms })),
  title: ({ terms }) => terms,
  measures: ["relatedness", "npmi"],

  async draw(state, info) {
    const { measure, unit, slice } = state;
    const asked = { text: state.terms, measure, unit, slice };
    const { terms, values, never_meet: neverMeet, notes } = await get("matrix", asked);
    const described = info.measures.find(({ name }) => name === measure);
    const kindOf = (i, j) => {
      if (values[i][j] === null) return "unanswered";
      if (i === j) return "itself";
      return neverMeet[i][j] || typeof values[i][j] !== "number" ? "never" : "measured";
    };
    const kinds = values.map((row, i) => row.map((_, j) => kindOf(i, j)));
    const measured = values.flatMap((row, i) => row.filter((_, j) => kinds[i][j] === "measured"));
    const ends = [Math.min(...measured), Math.max(...measured)];
    const [far, near] = described?.distance ? ends.reverse() : ends;

    const cell = (value, i, j) => {
      const kind = kinds[i][j];
      const label = `${terms[i]} and ${terms[j]}: ${UNSCALED[kind] ?? decimal(value)}`;
      const href = address({ view: "pair", a: terms[i], b: terms[j], measure, unit, slice });
      const anchor = element(
        "a",
        { href, title: label, "aria-label": label, tabindex: i + j ? -1 : 0 },
        decimal(value, 2),
      );
      const share = near === far ? 0.6 : (value - far) / (near - far);
      const style =
        kind === "measured"
          ? { background: colour(share), color: share > 0.66 ? "var(--card)" : "inherit" }
          : null;
      return element("td", { class: kind, style }, anchor);
    };
    const head = (term, scope) => element("th", { scope, title: term }, element("bdi", {}, term));
    const rows = values.map((row, i) =>
      element(
        "tr",
        {},
        head(terms[i], "row"),
        row.map((value, j) => cell(value, i, j)),
      ),
    );
    const table = element(
      "table",
      { class: terms.length > MOST_WITH_NUMBERS ? "heat dense" : "heat" },
      element(
        "thead",
        {},
        element(
          "tr",
          {},
          element("th"),
          terms.map((term) => head(term, "col")),
        ),
      ),
      element("tbody", {}, rows),
    );
    table.addEventListener("keydown", (event) => move(event, rows));
    const keys = Object.keys(UNSCALED)
      .filter((kind) => kinds.flat().includes(kind))
      .map((kind) =>
        element("span", {}, element("span", { class: `swatch ${kind}` }), UNSCALED[kind]),
      );
    return card(
      {
        heading: `${measure} of ${terms.length} ${terms.length === 1 ? "term" : "terms"}`,
        download: downloadLink("matrix", asked),
      },
      described && meaningOf(described),
      element("div", { class: "scrolls" }, table),
      element("p", { class: "legend quiet" }, measured.length > 0 && scale(far, near), keys),
      noteList(notes),
      quiet("A cell opens its pair. The arrow keys move between cells."),
    );
  },
};

/** Return the colour for a share of the way from the farthest score to the closest. */
const colour = (share) => `color-mix(in oklch, var(--near) ${100 * share}%, var(--far))`;

/** Return the legend of the colour scale. */
function scale(far, near) {
  const background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(colour)})`;
  const ramp = element("span", { class: "ramp", style: { background } });
  return element("span", {}, `farthest, ${decimal(far, 2)}`, ramp, `closest, ${decimal(near, 2)}`);
}

/** Move the focus to the next cell in the direction of an arrow key. */
function move(event, rows) {
  if (!STEPS[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [down, right] = STEPS[event.key];
  const from = event.target.closest("td");
  const to =
    rows[from.parentNode.sectionRowIndex + down]?.cells[from.cellIndex + right]?.querySelector("a");
  if (!to) return;
  event.target.tabIndex = -1;
  to.tabIndex = 0;
  to.focus();
}
