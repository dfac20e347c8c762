// What steers a list: the order and the sliders.

import { adjust, state, update, withEntry } from "../state.js";
import { Filters } from "./filters.js";
import { labelOf } from "./format.js";
import { html } from "./html.js";

const weightOf = (criterion) => state.address.weights[criterion] ?? 1;

/** The weights that differ from 1, or null if all are equal, which changes no list. */
export function steering() {
  const all = state.model.criteria.map((criterion) => [criterion, weightOf(criterion)]);
  const areEqual = new Set(all.map(([, weight]) => weight)).size < 2;
  return areEqual ? null : Object.fromEntries(all.filter(([, weight]) => weight !== 1));
}

export function Controls() {
  const { where, cap, seen, by } = state.address;
  const inUse = [steering() ?? {}, where, cap].flatMap(Object.keys).length + seen;
  const fold = () => update({ controlsShown: !state.controlsShown });
  return html`<div class="side controls ${state.controlsShown ? "" : "folded"}">
    <button type="button" class="unfold" aria-expanded=${state.controlsShown} onClick=${fold}>
      Steer and filter${inUse > 0 && ` (${inUse} set)`}
    </button>
    <section class="card stack" aria-label="Order">
      <label class="search">
        <b>Rank by</b>
        <select value=${by} onChange=${(event) => adjust({ by: event.target.value })}>
          <option value="score">best match${steering() && ", steered"}</option>
          <option value="rating">expected rating${steering() && ", steered"}</option>
        </select>
      </label>
      ${state.model.criteria.length > 1 && html`<${Sliders} />`}
    </section>
    <${Filters} />
  </div>`;
}

function Sliders() {
  const move = (criterion, weight) =>
    adjust({ weights: withEntry(state.address.weights, criterion, weight === 1 ? null : weight) });
  const slider = (criterion) => html`<label class="slider">
    ${labelOf(criterion)} <span class="quiet" aria-hidden="true">×${weightOf(criterion)}</span>
    <input
      type="range" min="0" max="5" step="0.5" value=${weightOf(criterion)}
      onInput=${(event) => move(criterion, event.target.valueAsNumber)}
    />
  </label>`;
  return html`
    <div class="row">
      <h2>What matters today</h2>
      <button type="button" class="link" onClick=${() => adjust({ weights: {} })}>Reset</button>
    </div>
    <div class="sliders">${state.model.criteria.map(slider)}</div>
    <p class="quiet">Sliders change the order, and never the expected ratings.</p>
  `;
}
