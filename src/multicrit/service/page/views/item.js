// An item: what is known of it, its scorecard, what the current user would give it, and items like it.

import { reviewOf } from "../reviews.js";
import { ask } from "../server.js";
import { linkTo, state } from "../state.js";
import { Account, explanationOf } from "./account.js";
import { count, fixed, nameOf, short, titleOf } from "./format.js";
import { html } from "./html.js";
import { Attributes, Chance, Criteria, Expected, Heading, ItemLink, shown } from "./parts.js";
import { Scorecard } from "./scorecard.js";
import { forKnownUser } from "./user.js";

export function ItemView() {
  const { user, item } = state.address;
  return shown(ask("GET", "item", { item }), (row) => html`
    <div class="headline">
      <${Heading}><bdi>${titleOf(row)}</bdi><//>
      <p class="links" id="facts">
        <${Attributes} values=${row.title ? { id: row.item } : {}} /><${Attributes} values=${row.attributes} />
        <span class="attribute">${count(row.reviews, "review")}</span>
        ${row.hidden && html`<span class="tag">Hidden from lists</span>`}
      </p>
    </div>
    <div class="columns item">
      <div class="stack wide">
        <${Scorecard} row=${row} />
        <section class="card stack" aria-labelledby="would-give">
          <h2 id="would-give">What <a href=${linkTo("list")}><bdi>${nameOf(user)}</bdi></a> would give it</h2>
          ${forKnownUser(() => html`<${WouldGive} />`)}
        </section>
      </div>
      <${Similar} />
    </div>
  `);
}

function WouldGive() {
  const { user, item } = state.address;
  const [review] = reviewOf(user, item).data?.ratings ?? [];
  return shown(explanationOf(item), (why) => html`
    <div class="row verdict">
      <div class="figures"><${Expected} row=${why} /><${Chance} row=${why} /></div>
      <p class="reason">${why.customer.join(" ")}</p>
      <a class="button" href=${linkTo("review", { item })}>${review ? `Open the review${review.overall == null ? "" : ` (gave ${short(review.overall)})`}` : "Rate it"}</a>
    </div>
    <${Criteria} values=${Object.fromEntries(why.criteria.map(({ criterion, value }) => [criterion, value]))} />
    <details><summary>The full account</summary><${Account} why=${why} /></details>
  `);
}

function Similar() {
  const row = (one) => html`<li key=${one.item}>
    <p class="row"><${ItemLink} row=${one} /><span class="quiet">${fixed(one.similarity)}</span></p>
    <p class="links"><${Attributes} values=${one.attributes} /></p>
  </li>`;
  const list = ({ items }) => (items.length ? html`<ol class="stack similar">${items.map(row)}</ol>` : html`<p class="quiet">No item is known to be like it.</p>`);
  return html`<section class="card stack side" aria-labelledby="similar">
    <div class="row"><h2 id="similar">Similar items</h2><span class="quiet">similarity</span></div>
    ${shown(ask("GET", "similar", { item: state.address.item, attributes: true }), list)}
  </section>`;
}
