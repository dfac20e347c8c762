// An item's ratings beside its rivals', as a table that is also a chart.

import { ask } from "../server.js";
import { adjust, state } from "../state.js";
import { count, fixed, percent, range, scaleOf, signed, titleOf } from "./format.js";
import { html } from "./html.js";
import { Chip, Interval, ItemLink, Name, shown } from "./parts.js";
import { ItemSearch } from "./search.js";

const RIVALS_NAMED = 30;
const SIMILAR = -1;
const CHOSEN = -2;
const IMPORTANCE = "Importance";
const GAIN = "Gain on matching";

export function Scorecard({ row: { item, attributes } }) {
  const { rivals, sharing } = state.address;
  const groups = Object.keys(attributes).filter((name) => attributes[name]?.length); // categories and tags
  const wanted = rivals.length ? rivals : groups.includes(sharing) ? sharing : null;
  const answer = ask("POST", "scorecard", { item, rivals: wanted }, `scorecard of ${item}`);
  const choose = (event) => adjust({ rivals: [], sharing: groups[event.target.value] ?? "" });
  const add = (rival) => rival !== item && adjust({ rivals: [...new Set([...rivals, rival])] });
  const chip = (id) => html`<${Chip}
    key=${id} text=${answer.data?.rivals.find((rival) => rival.item === id)?.title ?? id}
    onRemove=${() => adjust({ rivals: rivals.filter((other) => other !== id) })}
  />`;
  return html`<section class="card stack" aria-labelledby="scorecard" aria-busy=${answer.loading}>
    <h2 id="scorecard">Scorecard</h2>
    <div class="rivals">
      <label class="search">
        Rivals
        <select value=${rivals.length ? CHOSEN : groups.indexOf(sharing)} onChange=${choose}>
          <option value=${SIMILAR}>the most similar items</option>
          ${groups.map((name, at) => html`<option value=${at}>the same ${name}</option>`)}
          ${rivals.length > 0 && html`<option value=${CHOSEN}>the chosen items</option>`}
        </select>
      </label>
      <${ItemSearch} id="rival" label="Or choose them one by one" onPick=${add} />
    </div>
    ${rivals.length > 0 && html`<p>${rivals.map(chip)}</p>`}
    ${shown(answer, (card) => html`<${Card} card=${card} />`)}
  </section>`;
}

function Card({ card }) {
  const rows = [card.overall, ...card.criteria];
  const unnamed = card.rivals.length - RIVALS_NAMED;
  const rivals = html`<details>
    <summary>The ${count(card.rivals.length, "rival")}</summary>
    <p class="links">
      ${card.rivals.slice(0, RIVALS_NAMED).map((rival) => html`<${ItemLink} row=${rival} />`)}
      ${unnamed > 0 && `and ${count(unnamed, "other")}`}
    </p>
  </details>`;
  return html`
    <ul class="reasons summary">${card.summary.map((sentence) => html`<li>${sentence}</li>`)}</ul>
    ${rows.some((row) => (row.rating ?? row.rivals) != null) && html`<${Chart} card=${card} rows=${rows} />`}
    ${card.rivals.length > 0 && rivals}
  `;
}

const Chart = ({ card, rows }) => html`
  <p class="links legend">
    <span><span class="swatch"></span> <bdi>${titleOf(card)}</bdi></span>
    <span><span class="swatch rival"></span> its rivals</span>
    <span class="quiet">Better is to the right. A band is a ${percent(card.level)} interval.</span>
  </p>
  <table class="chart">
    <thead><tr><td></td><th>Rating, allowing for who rated</th><th>${IMPORTANCE}</th><th>${GAIN}</th></tr></thead>
    <tbody>${rows.map((row) => html`<${Line} row=${row} />`)}</tbody>
  </table>
  <p class="quiet">
    Importance is a criterion's share in overall ratings. The gain is the better overall rating that goes with${" "}
    matching the rivals on it.
  </p>
`;

function Line({ row }) {
  const scale = scaleOf(row.criterion);
  function dots(kind, name, value, low, high) {
    if (value == null) return html`<div class="dots"><small>${name}: too few ratings</small></div>`;
    return html`<div class="dots">
      <span class="unseen">${name}</span>
      <${Interval} kind=${kind} value=${value} low=${low} high=${high} scale=${scale} /><span>${fixed(value)}</span>
    </div>`;
  }
  const figure = (format, value, low, high) =>
    value != null && html`${format(value)}${low != null && html`<small>${format(low)} to ${format(high)}</small>`}`;
  const hasNoGain = row.gain === 0 && !row.gain_low && !row.gain_high;
  const gain = hasNoGain ? "none" : figure(signed, row.gain, row.gain_low, row.gain_high);
  const standing = row.standing && html`<span class="tag ${row.standing}">${row.standing}</span>`;
  return html`<tr>
    <th scope="row">
      <${Name} column=${row.criterion} /> ${standing}
      <small>${range(scale)} · ${count(row.count, "rating")}</small>
    </th>
    <td>
      ${dots("", "This item", row.rating, row.low, row.high)}
      ${dots("rival", "Rivals", row.rivals, row.rivals_low, row.rivals_high)}
    </td>
    <td data-name=${IMPORTANCE}>${figure(percent, row.importance, row.importance_low, row.importance_high)}</td>
    <td data-name=${GAIN}>${gain}</td>
  </tr>`;
}
