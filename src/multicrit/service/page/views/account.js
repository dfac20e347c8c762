// The full account of one expected rating, as an analyst wants it.

import { asker } from "../reviews.js";
import { ask } from "../server.js";
import { state } from "../state.js";
import { steering } from "./controls.js";
import { fixed, percent, short, signed } from "./format.js";
import { html } from "./html.js";
import { Name, Rating } from "./parts.js";

const LEVELS_LABELLED = 7;

/** The sliders and filters belong to the list, so only its explanations mention them. */
export function explanationOf(item) {
  const { view, user, where } = state.address;
  const steered = view === "list" ? { weights: steering(), where } : {};
  const question = { ...asker(), item, chances: state.model.gives_chances, ...steered };
  return ask("POST", "explain", question, JSON.stringify(["why", user, item]));
}

export const Account = ({ why }) => html`<div class="account">
  <section class="stack why">
    <h3>Why</h3>
    <ul class="reasons">${why.reasons.map((reason) => html`<li>${reason}</li>`)}</ul>
  </section>
  <${Breakdown} why=${why} />
  ${why.chances && html`<${Chances} chances=${why.chances} />`}
  ${why.criteria.length > 0 && html`<${CriteriaTable} criteria=${why.criteria} />`}
</div>`;

/** Rounding the running total, and not each term, makes the figures shown add up too. */
function Breakdown({ why: { average, breakdown, overall } }) {
  const rounded = (value) => Number(value.toFixed(2));
  const totals = breakdown.reduce((sums, { amount }) => [...sums, sums.at(-1) + amount], [average]);
  const steps = totals.with(-1, overall).map(rounded);
  const row = (label, figure) => html`<tr><th scope="row">${label}</th><td>${figure}</td></tr>`;
  return html`<section class="stack">
    <h3>How the rating adds up</h3>
    <table class="breakdown">
      <tbody>
        ${row("the site's average", fixed(steps[0]))}
        ${breakdown.map(({ label }, at) => row(label, signed(steps[at + 1] - steps[at])))}
      </tbody>
      <tfoot>${row("expected", fixed(steps.at(-1)))}</tfoot>
    </table>
  </section>`;
}

/** The names are such as "p_4", or "p_60_to_72.5" for a piece of a fine scale. */
function Chances({ chances }) {
  const levels = Object.entries(chances);
  const highest = Math.max(...Object.values(chances));
  const areMany = levels.length > LEVELS_LABELLED;
  const labelEvery = Math.ceil(levels.length / LEVELS_LABELLED);
  function column([name, chance], at) {
    const ends = name.slice(2).split("_to_").map(Number).map(short);
    const words = `${ends.join(" to ")}: ${percent(chance)}`;
    return html`<li title=${words}>
      <span class="unseen">${words}</span>
      <small aria-hidden="true">${(!areMany || chance === highest) && percent(chance)}</small>
      <span class="column" style=${{ height: `${(4.5 * chance) / highest}rem` }}></span>
      <span class="level" aria-hidden="true">${(levels.length - 1 - at) % labelEvery === 0 && ends.at(-1)}</span>
    </li>`;
  }
  return html`<section class="stack">
    <h3>The chance of each rating</h3>
    <ul class="levels">${levels.map(column)}</ul>
  </section>`;
}

function CriteriaTable({ criteria }) {
  const row = (one) => html`<tr>
    <th scope="row"><${Name} column=${one.criterion} /></th>
    <td><${Rating} column=${one.criterion}>${fixed(one.value)}<//></td>
    <td>${one.usual_of === "user" ? fixed(one.usual) : "–"}</td>
    <td>${percent(one.weight)}</td>
    <td>${short(one.support)}</td>
  </tr>`;
  return html`<section class="stack why">
    <h3>By criterion</h3>
    <table>
      <thead><tr><td></td><th>Expected</th><th>User's mean</th><th>Learnt share</th><th>Item's ratings</th></tr></thead>
      <tbody>${criteria.map(row)}</tbody>
    </table>
    <p class="quiet">
      The learnt share is how much a criterion counts in the rating, as reviews show. Sliders change only the order.
    </p>
  </section>`;
}
