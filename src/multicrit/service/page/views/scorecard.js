// An item's ratings beside its rivals', as a table that is also a chart.

import { ask } from "../server.js";
import { adjust, state } from "../state.js";
import { count, fixed, percent, range, scaleOf, signed, titleOf } from "./format.js";
import { html } from "./html.js";
import { Chip, Interval, Name, shown } from "./parts.js";
import { ItemSearch } from "./search.js";

const RIVALS_NAMED = 12;

export function Scorecard({ row }) {
  const { item, rivals, sharing } = state.address;
  const groups = Object.keys(row.attributes).filter((name) => typeof row.attributes[name] !== "number" && row.attributes[name]?.length);
  const shared = groups.includes(sharing) ? sharing : "";
  const answer = ask("POST", "scorecard", { item, rivals: rivals.length ? rivals : shared || null }, `scorecard of ${item}`);
  const add = (rival) => rival !== item && adjust({ rivals: [...new Set([...rivals, rival])] });
  const titled = (id) => answer.data?.rivals.find((rival) => rival.item === id)?.title ?? id;
  return html`<section class="card stack" aria-labelledby="scorecard" aria-busy=${answer.loading}>
    <h2 id="scorecard">Scorecard</h2>
    <div class="rivals">
      <label class="search">Rivals
        <select value=${rivals.length ? -2 : groups.indexOf(shared)} onChange=${(event) => adjust({ rivals: [], sharing: groups[event.target.value] ?? "" })}>
          <option value="-1">the most similar items</option>
          ${groups.map((name, at) => html`<option value=${at}>the same ${name}</option>`)}
          ${rivals.length > 0 && html`<option value="-2">the chosen items</option>`}
        </select>
      </label>
      <${ItemSearch} id="rival" label="Choose a rival" onPick=${add} />
    </div>
    ${rivals.length > 0 && html`<p>${rivals.map((id) => html`<${Chip} key=${id} text=${titled(id)} onRemove=${() => adjust({ rivals: rivals.filter((other) => other !== id) })} />`)}</p>`}
    ${shown(answer, (card) => html`<${Chart} card=${card} />`)}
  </section>`;
}

function Chart({ card }) {
  const named = card.rivals.slice(0, RIVALS_NAMED).map(titleOf).join(", ") + (card.rivals.length > RIVALS_NAMED ? ", …" : "");
  return html`
    <ul class="reasons summary">${card.summary.map((sentence) => html`<li>${sentence}</li>`)}</ul>
    <p class="links legend">
      <span><span class="swatch"></span> <bdi>${titleOf(card)}</bdi></span>
      <span title=${named}><span class="swatch rival"></span> ${count(card.rivals.length, "rival")}</span>
      <span class="quiet">Better is to the right. A band is a ${percent(card.level)} interval.</span>
    </p>
    <table class="chart">
      <thead><tr><td></td><th>Rating, allowing for who rated</th><th>Importance</th><th>Overall if it matched</th></tr></thead>
      <tbody>${[card.overall, ...card.criteria].map((row) => html`<${Line} row=${row} />`)}</tbody>
    </table>
    <p class="quiet">The last column says how much higher the overall rating goes with matching the rivals. That is an association, not a cause.</p>
  `;
}

function Line({ row }) {
  const scale = scaleOf(row.criterion);
  const side = (kind, name, value, low, high) => html`<div class="dots">
    <span class="unseen">${name}</span>
    ${value == null ? html`<small>too few ratings</small>` : html`<${Interval} kind=${kind} value=${value} low=${low} high=${high} scale=${scale} /><span>${fixed(value)}</span>`}
  </div>`;
  const figure = (format, value, low, high) => (value == null ? "" : html`${format(value)}${low != null && html`<small>${format(low)} to ${format(high)}</small>`}`);
  return html`<tr>
    <th scope="row"><${Name} column=${row.criterion} /><small>${range(scale)} · ${count(row.count, "rating")}</small></th>
    <td>${side("", "This item", row.rating, row.low, row.high)}${side("rival", "Rivals", row.rivals, row.rivals_low, row.rivals_high)}</td>
    <td data-name="Importance">${figure(percent, row.importance, row.importance_low, row.importance_high)}</td>
    <td data-name="Overall if it matched">${figure(signed, row.gain, row.gain_low, row.gain_high)}</td>
  </tr>`;
}
