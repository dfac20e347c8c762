// A user: their list, or their reviews.

import { trialsOf } from "../reviews.js";
import { ask } from "../server.js";
import { link, linkTo, state, update } from "../state.js";
import { Controls } from "./controls.js";
import { count, date, labelOf, percent, short, titleOf } from "./format.js";
import { html } from "./html.js";
import { List } from "./list.js";
import { Criteria, Heading, Interval, ItemLink, Name, Rating, shown } from "./parts.js";

const REVIEWS_A_PAGE = 20;
const SHARES = { low: 0, high: 1 };

/** Show `view(number of stored reviews)` if the user exists. A slip in typing must not get a list, or make a user. */
export function forKnownUser(view) {
  const { user } = state.address;
  if (!user) return view(0);
  const known = ({ total }) => (total || state.newUsers.includes(user) ? view(total) : html`<${NoSuchUser} user=${user} />`);
  return shown(ask("GET", "ratings", { user, n: 1 }), known);
}

function NoSuchUser({ user }) {
  const { users = [], near = [] } = ask("GET", "users", { search: user, n: 8 }).data ?? {};
  const matches = [...users, ...near];
  return html`<section class="card stack unknown">
    <h2>There is no user “<bdi>${user}</bdi>”.</h2>
    ${matches.length > 0 && html`<p class="links">Near matches: ${matches.map((id) => html`<a href=${link({ user: id })}><bdi>${id}</bdi></a>`)}</p>`}
    <p><button type="button" onClick=${() => update({ newUsers: [...state.newUsers, user], focus: "heading" })}>Start a new user with this id</button></p>
  </section>`;
}

export function UserView() {
  const { user, view } = state.address;
  const trials = trialsOf(user);
  const tab = (name, text) => html`<a href=${linkTo(name)} aria-current=${(name === "reviews") === (view === "reviews") ? "page" : null}>${text}</a>`;
  const body = (total) => html`
    <nav class="tabs" aria-label="This user">${tab("list", "Recommended")}${tab("reviews", `Reviews (${short(total + trials.length)})`)}</nav>
    ${view === "reviews"
      ? html`<div class="columns"><${Reviews} total=${total} trials=${trials} />${total > 0 && html`<${Importance} />`}</div>`
      : html`<div class="columns"><${Controls} /><${List} /></div>`}
  `;
  return html`
    <div class="row headline">
      <${Heading}><bdi>${user || "A newcomer"}</bdi><//>
      ${user ? html`<a href=${linkTo("list", { user: "" })}>Start as a newcomer</a>` : html`<span class="quiet">Rate a few items and watch the list change, or choose a user above.</span>`}
    </div>
    ${forKnownUser(body)}
  `;
}

function Reviews({ total, trials }) {
  const { user } = state.address;
  const pages = Math.ceil(total / REVIEWS_A_PAGE);
  const page = Math.max(1, Math.min(state.address.page, pages));
  const rows = (reviews, note) => reviews.map((review) => html`<${ReviewRow} key=${review.item} review=${review} note=${note} />`);
  const stored = total > 0 && ask("GET", "ratings", { user, n: REVIEWS_A_PAGE, offset: (page - 1) * REVIEWS_A_PAGE });
  const turn = (to, text) => to >= 1 && to <= pages && html`<a href=${link({ page: to })}>${text}</a>`;
  return html`<section class="stack wide" aria-label="Reviews">
    ${total + trials.length === 0 && html`<p class="card quiet">No reviews yet. Open a recommended item, or find one above, to rate it.</p>`}
    ${trials.length > 0 && html`<ul class="reviews">${rows(trials, "Only in this tab")}</ul>`}
    ${stored && shown(stored, ({ ratings }) => html`<ul class="reviews">${rows(ratings)}</ul>`)}
    ${pages > 1 && html`<nav class="links pages" aria-label="Pages">${turn(page - 1, "Newer")}<span class="quiet">Page ${page} of ${pages}, newest first</span>${turn(page + 1, "Older")}</nav>`}
  </section>`;
}

const ReviewRow = ({ review, note }) => html`<li class="card">
  <div class="what"><${ItemLink} row=${review} /><span class="quiet">${note ?? (review.time ? date(review.time) : "No date")}</span></div>
  <div class="figure">${review.overall != null && html`<span class="caption"><${Name} column="overall" /></span><${Rating} column="overall">${short(review.overall)}<//>`}</div>
  <a class="button" href=${linkTo("review", { item: review.item })} aria-label="Open the review of ${titleOf(review)}">Open</a>
  <${Criteria} values=${review.criteria} format=${short} />
</li>`;

function Importance() {
  const { user } = state.address;
  if (state.model.criteria.length < 2) return null;
  const row = ({ criterion, weight, low, high, count: rated }) => html`<li class="criterion">
    <span>${labelOf(criterion)} <small>${count(rated, "rating")}</small></span> <b>${percent(weight)}</b>
    <${Interval} value=${weight} low=${low} high=${high} scale=${SHARES} />
  </li>`;
  return html`<section class="card stack side" aria-labelledby="importance">
    <h2 id="importance">What counts for <bdi>${user}</bdi></h2>
    <p class="quiet">Each criterion's share in this user's overall ratings, learnt from reviews. A band is a 95% interval.</p>
    ${shown(ask("GET", "importance", { user }), ({ criteria }) => html`<ul class="stack">${criteria.map(row)}</ul>`)}
  </section>`;
}
