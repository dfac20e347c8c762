// A user's reviews, and what they show to count for that user.

import { problemOf, trialsOf } from "../reviews.js";
import { ask } from "../server.js";
import { link, linkTo, state } from "../state.js";
import { count, dateOf, labelOf, percent, short, titleOf } from "./format.js";
import { html } from "./html.js";
import { Criteria, Interval, ItemLink, Name, Problem, Rating, shown } from "./parts.js";
import { Remove } from "./review.js";

const REVIEWS_A_PAGE = 20;
const SHARES = { low: 0, high: 1 };

export function History({ total }) {
  const { user } = state.address;
  const trials = trialsOf(user);
  const pages = Math.ceil(total / REVIEWS_A_PAGE);
  const page = Math.max(1, Math.min(state.address.page, pages));
  const stored = total > 0 && ask("GET", "ratings", { user, n: REVIEWS_A_PAGE, offset: (page - 1) * REVIEWS_A_PAGE });
  const row = (review) => html`<${Row} key=${review.item} user=${user} review=${review} />`;
  const rows = (reviews) => html`<ul class="reviews">${reviews.map(row)}</ul>`;
  return html`
    <section class="stack wide" aria-label="Reviews">
      ${total + trials.length === 0 && html`<p class="card quiet">No reviews are held. Open an item to rate it.</p>`}
      ${trials.length > 0 && rows(trials)}
      ${stored && shown(stored, ({ ratings }) => rows(ratings))}
      ${pages > 1 && html`<${Pages} page=${page} pages=${pages} />`}
    </section>
    ${total > 0 && state.model.criteria.length > 1 && html`<${Importance} user=${user} />`}
  `;
}

function Pages({ page, pages }) {
  const turn = (to, text) => html`<a href=${link({ page: to })}>${text}</a>`;
  return html`<nav class="links pages" aria-label="Pages">
    ${page > 1 && [turn(1, "Newest"), turn(page - 1, "Newer")]}
    <span class="quiet">Page ${page} of ${pages}</span>
    ${page < pages && [turn(page + 1, "Older"), turn(pages, "Oldest")]}
  </nav>`;
}

function Row({ user, review }) {
  const { item, overall, criteria } = review;
  const given = html`
    <span class="caption"><${Name} column="overall" /></span><${Rating} column="overall">${short(overall)}<//>
  `;
  return html`<li class="card">
    <div class="what">
      <${ItemLink} row=${review} />
      <span class="quiet">${dateOf(review)}</span>
    </div>
    <div class="figure">${overall != null && given}</div>
    <div class="row actions">
      <a class="button" href=${linkTo("review", { item })} aria-label="Open the review of ${titleOf(review)}">Open</a>
      <${Remove} user=${user} review=${review} />
    </div>
    <${Criteria} values=${criteria} format=${short} />
    <${Problem}>${problemOf(user, item)}<//>
  </li>`;
}

function Importance({ user }) {
  const row = ({ criterion, weight, low, high, count: rated }) => html`<li class="criterion">
    <span>${labelOf(criterion)} ${rated != null && html`<small>${count(rated, "rating")}</small>`}</span>
    <b>${percent(weight)}</b>
    <${Interval} value=${weight} low=${low} high=${high} scale=${SHARES} />
  </li>`;
  return html`<section class="card stack side" aria-labelledby="importance">
    <h2 id="importance">What counts for this user</h2>
    <p class="quiet">Each criterion's share in this user's overall ratings. A band is a 95% interval.</p>
    ${shown(ask("GET", "importance", { user }), ({ criteria }) => html`<ul class="stack">${criteria.map(row)}</ul>`)}
  </section>`;
}
