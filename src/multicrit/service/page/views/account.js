// The full account of one expected rating, as an analyst wants it.

import { asker } from "../reviews.js";
import { ask } from "../server.js";
import { state } from "../state.js";
import { steering } from "./controls.js";
import { fixed, percent, short, signed } from "./format.js";
import { html } from "./html.js";
import { Name, Rating } from "./parts.js";

/** The sliders and filters belong to the list, so only its explanations mention them. */
export function explanationOf(item) {
  const { view, user, where } = state.address;
  const steered = view === "list" ? { weights: steering(), where } : {};
  return ask("POST", "explain", { ...asker(), item, ...steered }, JSON.stringify(["why", user, item]));
}

export const Account = ({ why }) => html`<div class="account">
  <section class="stack why">
    <h2>Why</h2>
    <ul class="reasons">${why.reasons.map((reason) => html`<li>${reason}</li>`)}</ul>
  </section>
  <${Breakdown} why=${why} />
  ${why.levels && html`<${Levels} levels=${why.levels} />`}
  ${why.criteria.length > 0 && html`<${CriteriaTable} criteria=${why.criteria} />`}
</div>`;

const Breakdown = ({ why }) => html`<section class="stack">
  <h2>How the rating adds up</h2>
  <table class="breakdown">
    <tbody>
      <tr><th scope="row">The site's average</th><td>${fixed(why.average)}</td></tr>
      ${why.breakdown.map(({ label, amount }) => html`<tr><th scope="row">${label}</th><td>${signed(amount)}</td></tr>`)}
    </tbody>
    <tfoot><tr><th scope="row">Expected</th><td>${fixed(why.overall)}</td></tr></tfoot>
  </table>
</section>`;

function Levels({ levels }) {
  const highest = Math.max(...levels.map(({ chance }) => chance));
  const column = ({ level, chance }) => html`<li title="${short(level)}: ${percent(chance)}">
    <small class=${levels.length > 7 ? "unseen" : ""}>${percent(chance)}</small>
    <span class="column" style=${{ height: `${(4 * chance) / highest}rem` }}></span>
    <span><span class="unseen">for </span>${short(level)}</span>
  </li>`;
  return html`<section class="stack"><h2>The chance of each rating</h2><ul class="levels ${levels.length > 11 ? "dense" : ""}">${levels.map(column)}</ul></section>`;
}

function CriteriaTable({ criteria }) {
  const row = (one) => html`<tr>
    <th scope="row"><${Name} column=${one.criterion} /></th>
    <td><${Rating} column=${one.criterion}>${fixed(one.value)}<//></td>
    <td>${one.usual == null ? "–" : fixed(one.usual)}${one.usual_of === "site" && html` <small>site</small>`}</td>
    <td>${percent(one.weight)}</td>
    <td>${short(one.support)}</td>
  </tr>`;
  return html`<section class="stack why">
    <h2>By criterion</h2>
    <table>
      <thead><tr><td></td><th>Expected</th><th>Usually gives</th><th>Learnt share</th><th>Rated by</th></tr></thead>
      <tbody>${criteria.map(row)}</tbody>
    </table>
    <p class="quiet">The learnt share is how much a criterion counts in the expected rating. It comes from reviews; the sliders only change the order.</p>
  </section>`;
}
