// What steers a list: the sliders, the order and the filters.

import { ask } from "../server.js";
import { adjust, state, update } from "../state.js";
import { count, labelOf, short, valueText } from "./format.js";
import { html } from "./html.js";
import { Chip } from "./parts.js";
import { CHOICES, Search } from "./search.js";

const weightOf = (criterion) => state.address.weights[criterion] ?? 1;

/** The weights that differ from 1, or null if all are equal, which changes no list. */
export function steering() {
  const all = state.model.criteria.map((criterion) => [criterion, weightOf(criterion)]);
  return new Set(all.map(([, weight]) => weight)).size > 1 ? Object.fromEntries(all.filter(([, weight]) => weight !== 1)) : null;
}

/** `object` with `value` under `name`, or without that name if the value is null. */
function withEntry(object, name, value) {
  const { [name]: _, ...others } = object;
  return value == null ? others : { ...others, [name]: value };
}

export function Controls() {
  const { where, cap, seen, by } = state.address;
  const inUse = Object.keys({ ...steering() }).length + Object.keys(where).length + Object.keys(cap).length + seen;
  return html`<div class="side controls ${state.controlsShown ? "" : "folded"}">
    <button type="button" class="unfold" aria-expanded=${state.controlsShown} onClick=${() => update({ controlsShown: !state.controlsShown })}>
      Steer and filter${inUse > 0 && ` (${inUse} set)`}
    </button>
    <section class="card stack" aria-label="Order">
      ${state.model.criteria.length > 1 && html`<${Sliders} />`}
      <label class="row">Rank by
        <select value=${by} onChange=${(event) => adjust({ by: event.target.value })}>
          <option value="score">best match</option>
          <option value="rating">${steering() ? "steered rating" : "expected rating"}</option>
        </select>
      </label>
    </section>
    <${Filters} />
  </div>`;
}

function Sliders() {
  const move = (criterion, weight) => adjust({ weights: withEntry(state.address.weights, criterion, weight === 1 ? null : weight) });
  const slider = (criterion) => html`<label class="slider">
    ${labelOf(criterion)} <span class="quiet" aria-hidden="true">×${weightOf(criterion)}</span>
    <input type="range" min="0" max="5" step="0.5" value=${weightOf(criterion)} onInput=${(event) => move(criterion, event.target.valueAsNumber)} />
  </label>`;
  return html`
    <div class="row"><h2>What matters today</h2><button type="button" class="link" onClick=${() => adjust({ weights: {} })}>Reset</button></div>
    <p class="quiet">Sliders change the order, and never the expected ratings.</p>
    <div class="sliders">${state.model.criteria.map(slider)}</div>
  `;
}

function Filters() {
  const { attributes = [] } = ask("GET", "attributes", { n: 1 }).data ?? {};
  const groups = attributes.filter(({ kind }) => kind !== "number");
  return html`<section class="card stack" aria-labelledby="filters">
    <div class="row"><h2 id="filters">Filters</h2><button type="button" class="link" onClick=${() => adjust({ where: {}, cap: {}, seen: false })}>Clear</button></div>
    ${attributes.map((attribute, at) => html`<${attribute.kind === "number" ? Bounds : Values} key=${attribute.name} id="filter-${at}" ...${attribute} />`)}
    ${groups.length > 0 && html`<${Cap} names=${groups.map(({ name }) => name)} />`}
    <label class="check"><input type="checkbox" checked=${state.address.seen} onChange=${(event) => adjust({ seen: event.target.checked })} /> Include reviewed items</label>
  </section>`;
}

const filter = (name, condition) => adjust({ where: withEntry(state.address.where, name, condition) });

function Values({ id, name, distinct }) {
  const chosen = [state.address.where[name] ?? []].flat();
  const choose = (values) => filter(name, values.length ? values : null);
  const choices = ({ attributes: [{ values }] }) =>
    values.filter(({ value }) => !chosen.includes(value)).map(({ value, items }) => ({ value, label: value, note: count(items, "item") }));
  return html`<div class="filter">
    <${Search} id=${id} label=${name} placeholder=${chosen.length ? "Add another" : `Any of ${short(distinct)}`}
      find=${(search) => ask("GET", "attributes", { name, search, n: CHOICES }, id)} choices=${choices} onPick=${(value) => choose([...chosen, value])} />
    ${chosen.map((value) => html`<${Chip} key=${value} text=${value} onRemove=${() => choose(chosen.filter((other) => other !== value))} />`)}
  </div>`;
}

function Bounds({ name, ...ends }) {
  const bounds = state.address.where[name] ?? {};
  function set(end, { value, valueAsNumber }) {
    const next = withEntry(bounds, end, value === "" ? null : valueAsNumber);
    filter(name, Object.keys(next).length ? next : null);
  }
  const field = (end, label) => html`<input type="number" step="any" aria-label="${name} ${label}" placeholder=${valueText(ends[end])}
    value=${bounds[end] ?? ""} onInput=${(event) => set(end, event.target)} />`;
  return html`<fieldset class="filter"><legend>${name}</legend><div class="row">${field("min", "from")} to ${field("max", "up to")}</div></fieldset>`;
}

function Cap({ names }) {
  const [[capped, most] = ["", 2]] = Object.entries(state.address.cap);
  const set = (name, number) => adjust({ cap: name ? { [name]: number } : {} });
  return html`<fieldset class="filter"><legend>Variety</legend><div class="row">
    <select aria-label="Limit the items of each" value=${capped} onChange=${(event) => set(event.target.value, most)}>
      <option value="">no limit</option>
      ${names.map((name) => html`<option value=${name}>each ${name}</option>`)}
    </select>
    ${capped && html`<select aria-label="At most" value=${most} onChange=${(event) => set(capped, Number(event.target.value))}>
      ${[1, 2, 3, 5].map((number) => html`<option value=${number}>at most ${number}</option>`)}
    </select>`}
  </div></fieldset>`;
}
