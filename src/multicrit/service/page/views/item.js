// An item: what is known of it, its scorecard, what the current user would give it, and items like it.

import { reviewOf } from "../reviews.js";
import { ask } from "../server.js";
import { linkTo, state } from "../state.js";
import { Account, explanationOf } from "./account.js";
import { count, fixed, nameOf, short, titleOf } from "./format.js";
import { html } from "./html.js";
import { forKnownUser } from "./known_user.js";
import { Attributes, Criteria, Expected, Heading, ItemLink, shown } from "./parts.js";
import { Scorecard } from "./scorecard.js";

export function ItemView() {
  const { user, item } = state.address;
  const name = html`<bdi>${nameOf(user)}</bdi>`;
  const view = (row) => html`
    <div class="headline">
      <${Heading} kind=${row.title == null && "Item"}><bdi>${titleOf(row)}</bdi><//>
      <p class="links" id="facts">
        <${Attributes} values=${row.attributes} /><${Attributes} values=${row.title ? { id: row.item } : {}} />
        <span class="attribute">${count(row.reviews, "review")}</span>
        ${row.hidden && html`<span class="tag">Hidden from lists</span>`}
      </p>
    </div>
    <div class="columns side-last">
      <div class="stack wide">
        <section class="card stack" aria-labelledby="would-give">
          <h2 id="would-give">What ${user && "user "}<a href=${linkTo("list")}>${name}</a> would give it</h2>
          ${forKnownUser(() => html`<${WouldGive} user=${user} item=${item} />`)}
        </section>
        <${Scorecard} row=${row} />
      </div>
      <${Similar} item=${item} />
    </div>
  `;
  return shown(ask("GET", "item", { item }), view);
}

function WouldGive({ user, item }) {
  const [review] = reviewOf(user, item).data?.ratings ?? [];
  const gave = review?.overall == null ? "" : ` (gave ${short(review.overall)})`;
  const verdict = (why) => html`
    <div class="row verdict">
      <p class="reason">${why.customer.join(" ")}</p>
      <div class="figures"><${Expected} row=${{ ...why.details, overall: why.overall }} /></div>
      <a class="button" href=${linkTo("review", { item })}>${review ? `Open the review${gave}` : "Rate it"}</a>
    </div>
    <${Criteria} values=${Object.fromEntries(why.criteria.map(({ criterion, value }) => [criterion, value]))} />
    <details><summary>The full account</summary><${Account} why=${why} /></details>
  `;
  return shown(explanationOf(item), verdict);
}

function Similar({ item }) {
  const row = (one) => html`<li key=${one.item}>
    <p class="row"><${ItemLink} row=${one} /><span class="quiet">${fixed(one.similarity)}</span></p>
    <p class="links"><${Attributes} values=${one.attributes} /></p>
  </li>`;
  const list = ({ items }) =>
    items.length
      ? html`<ol class="stack similar">${items.map(row)}</ol>`
      : html`<p class="quiet">No item is known to be like it.</p>`;
  return html`<section class="card stack side" aria-labelledby="similar">
    <div class="row"><h2 id="similar">Similar items</h2><span class="quiet">similarity</span></div>
    ${shown(ask("GET", "similar", { item, attributes: true }), list)}
  </section>`;
}
