// One user's review of one item: the form that makes, changes and removes it, and the view around that.

import { discard, draftOf, isStored, problemOf, ratingsOf, remove, reviewOf, save, type } from "../reviews.js";
import { ask } from "../server.js";
import { linkTo, state } from "../state.js";
import { Account, explanationOf } from "./account.js";
import { date, nameOf, range, scaleOf, short } from "./format.js";
import { html } from "./html.js";
import { Heading, ItemLink, Name, shown } from "./parts.js";
import { forKnownUser } from "./user.js";

const MOST_LEVELS_IN_A_MENU = 21;

export function ReviewView() {
  const { user, item } = state.address;
  const body = (row) => html`
    <${Heading}>Review of <${ItemLink} row=${row} /> by <a href=${linkTo("reviews")}><bdi>${nameOf(user)}</bdi></a><//>
    ${forKnownUser(() => html`<div class="columns">
      <section class="card side" aria-label="Ratings"><${ReviewForm} row=${row} /></section>
      <section class="card stack wide" aria-label="What the model expects">${shown(explanationOf(item), (why) => html`<${Account} why=${why} />`)}</section>
    </div>`)}
  `;
  return shown(ask("GET", "item", { item }), body);
}

/** Each field shows what was typed into it, or else what is stored now. Only what was typed is ever sent. */
export function ReviewForm({ row }) {
  const { user } = state.address;
  const { criteria, overall_is_mean } = state.model;
  const columns = overall_is_mean ? criteria : ["overall", ...criteria];
  const draft = draftOf(user, row.item);
  const problem = problemOf(user, row.item);
  return shown(reviewOf(user, row.item), ({ ratings: [review] }) => {
    const held = ratingsOf(review);
    const field = (column) => html`<${Field} column=${column} held=${held.get(column)}
      typed=${draft?.fields.find((one) => one.column === column)?.text} onType=${(text) => type(user, row, review, column, text)} />`;
    function onSubmit(event) {
      event.preventDefault();
      save(user, row, review);
    }
    return html`<form class="stack review" onSubmit=${onSubmit}>
      ${review?.time && html`<p class="quiet">Dated ${date(review.time)}</p>`}
      <div class="fields">${columns.map(field)}</div>
      ${problem && html`<p class="problem" role="alert">${problem}</p>`}
      <div class="row">
        <button class="primary" disabled=${!draft} aria-disabled=${state.writing}>${isStored(user) ? "Save" : "Try it"}</button>
        ${(draft || problem) && html`<button type="button" class="link" onClick=${() => discard(user, row.item)}>Discard</button>`}
        ${review && (isStored(user) || review.isTrial) && html`<button type="button" class="danger" aria-disabled=${state.writing} onClick=${() => remove(user, review)}>Remove</button>`}
      </div>
      ${!isStored(user) && html`<p class="quiet">This stays in the tab, and is not stored.</p>`}
    </form>`;
  });
}

function Field({ column, held, typed, onType }) {
  const scale = scaleOf(column);
  const { low, high, step } = scale;
  const value = typed ?? (held == null ? "" : String(Number(held.toFixed(2))));
  const length = step ? Math.round((high - low) / step) + 1 : Infinity;
  const onInput = (event) => onType(event.target.value);
  let input = html`<input type="number" min=${low} max=${high} step="any" value=${value} onInput=${onInput} />`;
  if (length <= MOST_LEVELS_IN_A_MENU) {
    const levels = Array.from({ length }, (_, at) => String(Number((low + at * step).toFixed(2))));
    // A stored rating may lie between two levels, as the mean of repeated reviews does.
    input = html`<select value=${value} onInput=${onInput}>
      ${[...new Set(["", ...levels, value])].map((level) => html`<option key=${level} value=${level}>${level ? short(Number(level)) : "–"}</option>`)}
    </select>`;
  }
  return html`<label class=${typed == null ? "" : "changed"}><span><${Name} column=${column} /> <small>${range(scale)}</small></span>${input}</label>`;
}
