// One user's review of one item: the form that makes, changes and removes it, and the view around that.

import { discard, draftOf, isStored, problemOf, ratingsOf, remove, reviewOf, save, type } from "../reviews.js";
import { ask } from "../server.js";
import { linkTo, state } from "../state.js";
import { Account, explanationOf } from "./account.js";
import { dateOf, nameOf, plain, range, scaleOf, short, titleOf } from "./format.js";
import { html } from "./html.js";
import { forKnownUser } from "./known_user.js";
import { Heading, ItemLink, Name, once, Problem, shown } from "./parts.js";

const MOST_LEVELS_IN_A_MENU = 21;

export function ReviewView() {
  const { user, item } = state.address;
  const body = (row) => html`<div class="columns">
    <section class="card stack side"><h2>Ratings</h2><${ReviewForm} row=${row} /></section>
    <section class="card stack wide">
      <h2>What the model expects</h2>
      ${shown(explanationOf(item), (why) => html`<${Account} why=${why} />`)}
    </section>
  </div>`;
  const author = html`<a class="title" href=${linkTo("reviews")}><bdi>${nameOf(user)}</bdi></a>`;
  const view = (row) => html`
    <${Heading} kind="Review of"><${ItemLink} row=${row} /> <span class="kind">by</span> ${author}<//>
    ${forKnownUser(() => body(row))}
  `;
  return shown(ask("GET", "item", { item }), view);
}

/** Each field shows what was typed into it, or else what is stored now. Only what was typed is ever sent. */
export function ReviewForm({ row }) {
  const { user } = state.address;
  const { criteria, overall_is_mean } = state.model;
  const columns = overall_is_mean ? criteria : ["overall", ...criteria];
  const draft = draftOf(user, row.item);
  const problem = problemOf(user, row.item);
  const discarding = html`<button type="button" class="link" onClick=${() => discard(user, row.item)}>Discard</button>`;
  return shown(reviewOf(user, row.item), ({ ratings: [review] }) => {
    const held = ratingsOf(review);
    const field = (column) => html`<${Field}
      column=${column} held=${held.get(column)} typed=${draft?.fields.find((one) => one.column === column)?.text}
      onType=${(text) => type(user, row, review, column, text)}
    />`;
    function onSubmit(event) {
      event.preventDefault();
      save(user, row, review);
    }
    return html`<form class="stack review" onSubmit=${onSubmit}>
      <p class="quiet">${review ? dateOf(review) : "Not rated yet"}</p>
      <div class="fields">${columns.map(field)}</div>
      <${Problem}>${problem}<//>
      <div class="row">
        <button class="primary" disabled=${!draft} aria-disabled=${!draft || state.writing}>
          ${isStored(user) ? "Save" : "Try it"}
        </button>
        ${(draft || problem) && discarding}
        ${review && html`<${Remove} user=${user} review=${review} />`}
      </div>
      ${!isStored(user) && html`<p class="quiet">This stays in the tab, and is not stored.</p>`}
    </form>`;
  });
}

export function Remove({ user, review }) {
  if (!isStored(user) && !review.isTrial) return null;
  return html`<button
    type="button" class="link danger" aria-label="Remove the review of ${titleOf(review)}"
    aria-disabled=${state.writing} onClick=${once(() => remove(user, review))}
  >Remove</button>`;
}

function Field({ column, held, typed, onType }) {
  const scale = scaleOf(column);
  const { low, high, step } = scale;
  const value = typed ?? (held == null ? "" : plain(held));
  const length = step ? Math.round((high - low) / step) + 1 : Infinity;
  const onInput = (event) => onType(event.target.value);
  let input = html`<input type="number" min=${low} max=${high} step="any" value=${value} onInput=${onInput} />`;
  if (length <= MOST_LEVELS_IN_A_MENU) {
    const levels = Array.from({ length }, (_, at) => plain(low + at * step));
    const option = (level) => html`<option key=${level} value=${level}>${level ? short(Number(level)) : "–"}</option>`;
    // A stored rating may lie between two levels, as the mean of repeated reviews does.
    const options = [...new Set(["", ...levels, value])].map(option);
    input = html`<select value=${value} onInput=${onInput}>${options}</select>`;
  }
  return html`<label class=${typed == null ? "" : "changed"}>
    <span><${Name} column=${column} /> <small>${range(scale)}</small></span>${input}
  </label>`;
}
