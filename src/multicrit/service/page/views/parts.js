// Small pieces that several views share.

import { askAgain } from "../server.js";
import { linkTo, state } from "../state.js";
import { fixed, labelOf, liking, percent, place, range, scaleOf, scaleText, short, titleOf, valueText } from "./format.js";
import { html } from "./html.js";

/** Show an answer through `show`, or say why there is none. */
export function shown(answer, show) {
  if (answer.data) return show(answer.data);
  if (!answer.error) return html`<p class="waiting">Waiting for the server…</p>`;
  return html`<p class="problem" role="alert">
    ${answer.error.message}${" "}
    <button type="button" class="link" onClick=${() => askAgain((other) => other === answer)}>Try again</button>
  </p>`;
}

export const Heading = ({ children }) => html`<h1 id="heading" tabindex="-1">${children}</h1>`;

export const ItemLink = ({ row }) => html`<a class="title" href=${linkTo("item", { item: row.item })}><bdi>${titleOf(row)}</bdi></a>`;

export const Attributes = ({ values = {} }) =>
  Object.entries(values)
    .filter(([, value]) => value != null && value.length !== 0)
    .map(([name, value]) => html`<span class="attribute"><span class="quiet">${name}</span> <bdi>${valueText(value)}</bdi></span>`);

const css = (share) => `${100 * share}%`;

export const Bar = ({ share }) => html`<span class="track"><span class="fill" style=${{ width: css(share) }}></span></span>`;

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
  return html`<span class="rating" title=${scaleText(scale)}><b>${children}</b><small>/${short(scale.high)}</small></span>`;
}

export const Name = ({ column }) =>
  html`<span class="name">${labelOf(column)}${scaleOf(column).lower_is_better && html` <em>(lower is better)</em>`}</span>`;

/** A bar for each criterion that has a value. */
export const Criteria = ({ values, format = (value) => fixed(value, 1) }) => html`<div class="criteria">
  ${state.model.criteria.map(
    (column) =>
      values[column] != null &&
      html`<div class="criterion">
        <${Name} column=${column} /> <${Rating} column=${column}>${format(values[column])}<//>
        <${Bar} share=${place(values[column], scaleOf(column))} />
      </div>`,
  )}
</div>`;

export const Expected = ({ row }) => html`<div class="figure expected">
  <span class="caption">Expected <${Name} column="overall" /></span>
  <${Rating} column="overall">${fixed(row.overall)}<//>
  <${Interval} value=${row.overall} low=${row.low} high=${row.high} scale=${scaleOf("overall")} />
  ${row.low != null && html`<small>80%: ${range(row)}</small>`}
</div>`;

export const Chance = ({ row }) =>
  row.p_like != null &&
  html`<div class="figure chance"><span class="caption">Chance of ${liking()}</span><b>${percent(row.p_like)}</b></div>`;

export const Chip = ({ text, onRemove }) =>
  html`<button type="button" class="chip" aria-label="Remove ${text}" onClick=${onRemove}><bdi>${text}</bdi> ×</button>`;
