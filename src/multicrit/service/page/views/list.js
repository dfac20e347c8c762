// A user's list, with what it is ranked by and the reason for each item.

import { asker } from "../reviews.js";
import { ask } from "../server.js";
import { adjust, state, update } from "../state.js";
import { Account, explanationOf } from "./account.js";
import { steering } from "./controls.js";
import { count, fixed, labelOf, nameOf, series, titleOf } from "./format.js";
import { html } from "./html.js";
import { Attributes, Chance, Criteria, Expected, ItemLink, shown } from "./parts.js";
import { ReviewForm } from "./review.js";

const MORE = 10;
const LONGEST = 1000;
const BASES = { "new-item": "No reviews yet", "new-both": "No reviews yet", fallback: "From average ratings alone" };

export function List() {
  const { user, n, by, where, cap, seen } = state.address;
  const question = { ...asker(), n, by, weights: steering(), where, cap, include_seen: seen, reasons: true, attributes: true };
  const answer = ask("POST", "recommend", question, `list for ${user}`);
  const list = ({ items }) => {
    const scoreText = scoreFormat(items);
    return html`
      <p id="ranked-by">Ranked by <b>score</b>: ${rankedBy(answer.values)}.</p>
      <ol class="list" aria-busy=${answer.loading}>${items.map((row) => html`<${Row} key=${row.item} row=${row} score=${scoreText(row.score)} />`)}</ol>
      ${items.length < answer.values.n
        ? html`<p class="quiet end">${items.length ? "No more items pass." : "No item is left to recommend. Try fewer filters."}</p>`
        : n < LONGEST && html`<button type="button" class="end" onClick=${() => adjust({ n: Math.min(n + MORE, LONGEST) })}>Show ${MORE} more</button>`}
    `;
  };
  return html`<section class="stack wide" aria-label="Recommended items">
    ${shown(answer, list)}
    <p id="announcement" class="unseen" role="status">${answer.data && announcement(answer)}</p>
  </section>`;
}

function rankedBy({ by, weights }) {
  const basis = by === "rating" ? "the expected rating" : state.model.ranked_by;
  const steps = Object.entries(weights ?? {}).map(([criterion, weight]) => `${labelOf(criterion)} ×${weight}`);
  return steps.length ? `${basis}, steered by ${series(steps)}` : basis;
}

function announcement({ values, data: { items } }) {
  const first = items.length ? ` First: ${series(items.slice(0, 3).map(titleOf))}.` : "";
  return `${count(items.length, "item")} for ${nameOf(values.user)}, ranked by ${rankedBy(values)}.${first}`;
}

/** Scores may be ratings, counts or tiny chances. All get the decimals that give the largest three digits. */
function scoreFormat(rows) {
  const largest = Math.max(...rows.map(({ score }) => Math.abs(score)), 1e-6);
  const places = rows.every(({ score }) => Number.isInteger(score)) ? 0 : Math.max(2 - Math.floor(Math.log10(largest)), 0);
  return (score) => fixed(score, places);
}

function Row({ row, score }) {
  const isOpen = state.opened.includes(row.item);
  const toggle = () => update({ opened: isOpen ? state.opened.filter((item) => item !== row.item) : [...state.opened, row.item] });
  return html`<li class="card ${isOpen ? "open" : ""}">
    <span class="rank">${row.rank}</span>
    <div class="what">
      <p class="links"><${ItemLink} row=${row} /><${Attributes} values=${row.attributes} />${BASES[row.basis] && html`<span class="tag">${BASES[row.basis]}</span>`}</p>
      <p class="reason">${row.reasons}</p>
    </div>
    <div class="figures">
      <${Expected} row=${row} /><${Chance} row=${row} />
      <div class="figure score"><span class="caption">Score</span><b>${score}</b></div>
    </div>
    <${Criteria} values=${row.criteria} />
    <button type="button" class="link toggle" aria-expanded=${isOpen} aria-label="Why and rate: ${titleOf(row)}" onClick=${toggle}>Why and rate</button>
    ${isOpen && html`<div class="more">
      ${shown(explanationOf(row.item), (why) => html`<${Account} why=${why} />`)}
      <section class="stack"><h2>Rate it</h2><${ReviewForm} row=${row} /></section>
    </div>`}
  </li>`;
}
