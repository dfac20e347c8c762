// Small pieces that several views share.

import { askAgain } from "../server.js";
import { linkTo, state } from "../state.js";
import { fixed, labelOf, liking, percent, place, range, scaleOf, short, titleOf, valueText } from "./format.js";
import { html } from "./html.js";

/** Show an answer through `show`, or say why there is none. */
export function shown(answer, show) {
  if (answer.data) return show(answer.data);
  if (!answer.error || (answer.error.passes && state.outage)) {
    return html`<p class="waiting">Waiting for the server…</p>`;
  }
  const again = () => askAgain((other) => other === answer);
  return html`<${Problem}>
    ${answer.error.message} <button type="button" class="link" onClick=${again}>Try again</button>
  <//>`;
}

/** Ignore the second click of a double click: by then the next row's button may have moved under the pointer. */
export const once = (action) => (event) => event.detail < 2 && action();

export const Problem = ({ children }) => children && html`<p class="problem" role="alert">${children}</p>`;

export const Heading = ({ kind, children }) => html`<h1 id="heading" tabindex="-1">
  ${kind && html`<span class="kind">${kind} </span>`}${children}
</h1>`;

export const ItemLink = ({ row }) =>
  html`<a class="title" href=${linkTo("item", { item: row.item })}><bdi>${titleOf(row)}</bdi></a>`;

const attribute = ([name, value]) =>
  html`<span class="attribute"><span class="quiet">${name}</span> <bdi>${valueText(value)}</bdi></span>`;

export const Attributes = ({ values = {} }) =>
  Object.entries(values)
    .filter(([, value]) => value != null && value.length !== 0)
    .map(attribute);

const css = (share) => `${100 * share}%`;

export const Bar = ({ share }) =>
  html`<span class="track"><span class="fill" style=${{ width: css(share) }}></span></span>`;

/** A value and its interval, on a line from the worst of `scale` to the best. */
export function Interval({ value, low, high, scale, kind = "" }) {
  const ends = [low, high].map((end) => place(end ?? value, scale));
  return html`<span class="track ${kind}">
    <span class="interval" style=${{ left: css(Math.min(...ends)), right: css(1 - Math.max(...ends)) }}></span>
    <span class="mark" style=${{ left: css(place(value, scale)) }}></span>
  </span>`;
}

/** A rating with the top of its scale, as in 7.8/10. */
export function Rating({ column, children }) {
  const scale = scaleOf(column);
  return html`<span class="rating" title="On a scale of ${range(scale)}">
    <b>${children}</b><small>/${short(scale.high)}</small>
  </span>`;
}

export const Name = ({ column }) => html`<span class="name">
  ${labelOf(column)}${scaleOf(column).lower_is_better && html` <em>(lower is better)</em>`}
</span>`;

/** A bar for each criterion, in the same place in every row. */
export function Criteria({ values, format = (value) => fixed(value, 1) }) {
  function bar(column) {
    const value = values[column];
    return html`<div class="criterion">
      <${Name} column=${column} />
      ${value == null ? html`<small>not rated</small>` : html`<${Rating} column=${column}>${format(value)}<//>`}
      <${Bar} share=${value == null ? 0 : place(value, scaleOf(column))} />
    </div>`;
  }
  const hasAny = Object.values(values).some((value) => value != null);
  return hasAny && html`<div class="criteria">${state.model.criteria.map(bar)}</div>`;
}

/** The expected overall rating, with its interval and the chance of liking if the model gives them. */
export function Expected({ row: { overall, low, high, p_like } }) {
  const chance = html`<${Figure} kind="chance" caption="Chance of ${liking()}" share=${p_like}>${percent(p_like)}<//>`;
  return html`
    <div class="figure expected">
      <span class="caption">Expected <${Name} column="overall" /></span>
      <${Rating} column="overall">${fixed(overall)}<//>
      <${Interval} value=${overall} low=${low} high=${high} scale=${scaleOf("overall")} />
      ${low != null && html`<small>80% sure: ${low === high ? short(low) : range({ low, high })}</small>`}
    </div>
    ${p_like != null && chance}
  `;
}

export const Figure = ({ kind, caption, share, children }) => html`<div class="figure ${kind}">
  <span class="caption">${caption}</span><b>${children}</b><${Bar} share=${share} />
</div>`;

export const Chip = ({ text, onRemove }) => html`<button
  type="button" class="chip" aria-label="Remove ${text}" onClick=${onRemove}
><bdi>${text}</bdi> ×</button>`;
