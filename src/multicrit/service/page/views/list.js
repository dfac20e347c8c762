// A user's list, with what it is ranked by and the reason for each item.

import { asker } from "../reviews.js";
import { ask } from "../server.js";
import { adjust, state, update } from "../state.js";
import { Account, explanationOf } from "./account.js";
import { steering } from "./controls.js";
import { count, fixed, labelOf, liking, nameOf, series, titleOf } from "./format.js";
import { html } from "./html.js";
import { Attributes, Criteria, Expected, Figure, ItemLink, shown } from "./parts.js";
import { ReviewForm } from "./review.js";

const MORE = 10;
const LONGEST = 1000;
const BASES = { "new-item": "No reviews yet", "new-both": "No reviews yet", fallback: "From average ratings alone" };

export function List() {
  const { user, n, by, where, cap, seen } = state.address;
  const options = { n, by, weights: steering(), where, cap, include_seen: seen, reasons: true, attributes: true };
  const answer = ask("POST", "recommend", { ...asker(), ...options }, `list for ${user}`);
  const list = ({ items }) => {
    const scores = scoresOf(items);
    const row = (one) => html`<${Row} key=${one.item} row=${one} score=${scores?.figure(one.score)} />`;
    return html`
      <div id="ranked-by">
        <p>Ranked by ${scores && html`<b>score</b>: `}${rankedBy(answer.values)}.</p>
        <p class="quiet">${scores?.areShares && "The first item scores 100. "}To like is to rate ${liking()}.</p>
      </div>
      <ol class="list" aria-busy=${answer.loading}>${items.map(row)}</ol>
      <${End} listed=${items.length} wanted=${answer.values.n} />
    `;
  };
  return html`<section class="stack wide">
    <h2 class="unseen">Recommended items</h2>
    ${shown(answer, list)}
    <p id="announcement" class="unseen" role="status">${answer.data && announcement(answer)}</p>
  </section>`;
}

function End({ listed, wanted }) {
  if (listed < wanted) return html`<p class="quiet end">${listed ? "No more items pass." : "No item passes."}</p>`;
  const more = () => adjust({ n: Math.min(listed + MORE, LONGEST) });
  return listed < LONGEST && html`<button type="button" class="end" onClick=${more}>Show ${MORE} more</button>`;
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

/** Scores may be ratings, counts or chances. Tiny ones read better as shares of the first. */
function scoresOf(rows) {
  if (rows.every(({ score, overall }) => Math.abs(score - overall) < 1e-4)) return null; // they are on show already
  const first = rows[0].score;
  const areShares = first > 0 && first < 1;
  const places = rows.every(({ score }) => Number.isInteger(score)) ? 0 : 2;
  function figure(score) {
    const share = first > 0 ? Math.max(score / first, 0) : 0;
    const text = areShares ? fixed((100 * score) / first, share < 0.1 ? 1 : 0) : fixed(score, places);
    return html`<${Figure} kind="score" caption="Score" share=${share}>${text}<//>`;
  }
  return { areShares, figure };
}

function Row({ row, score }) {
  const { opened } = state;
  const isOpen = opened.includes(row.item);
  const toggle = () => update({ opened: isOpen ? opened.filter((item) => item !== row.item) : [...opened, row.item] });
  return html`<li class="card ${isOpen ? "open" : ""}">
    <span class="rank">${row.rank}</span>
    <div class="what">
      <p class="links">
        <${ItemLink} row=${row} /><${Attributes} values=${row.attributes} />
        ${BASES[row.basis] && html`<span class="tag">${BASES[row.basis]}</span>`}
      </p>
      <p class="reason">${row.reasons}</p>
    </div>
    <div class="figures"><${Expected} row=${row} />${score}</div>
    <${Criteria} values=${row.criteria} />
    <button
      type="button" class="link toggle" aria-expanded=${isOpen} aria-label="Explain or rate ${titleOf(row)}"
      onClick=${toggle}
    >Explain or rate</button>
    ${isOpen && html`<${Opened} row=${row} />`}
  </li>`;
}

const Opened = ({ row }) => html`<div class="more">
  ${shown(explanationOf(row.item), (why) => html`<${Account} why=${why} />`)}
  <section class="stack rate"><h3>Rate it</h3><${ReviewForm} row=${row} /></section>
</div>`;
