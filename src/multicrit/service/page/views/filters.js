// Which items a list may hold: a field for each of the catalogue's attributes, a cap, and reviewed items.

import { ask } from "../server.js";
import { adjust, state, update, withEntry } from "../state.js";
import { count, plain, short } from "./format.js";
import { html } from "./html.js";
import { Chip } from "./parts.js";
import { CHOICES, Search } from "./search.js";

const CAPS = [1, 2, 3, 5];

const filter = (name, condition) => adjust({ where: withEntry(state.address.where, name, condition) });

export function Filters() {
  const { attributes = [] } = ask("GET", "attributes", { n: 1 }).data ?? {};
  const groups = attributes.filter(({ kind }) => kind !== "number").map(({ name }) => name);
  const field = (one, at) =>
    html`<${one.kind === "number" ? Bounds : Values} key=${one.name} id="filter-${at}" ...${one} />`;
  const include = (event) => adjust({ seen: event.target.checked });
  return html`<section class="card stack" aria-labelledby="filters">
    <div class="row">
      <h2 id="filters">Filters</h2>
      <button type="button" class="link" onClick=${() => adjust({ where: {}, cap: {}, seen: false })}>Clear</button>
    </div>
    ${attributes.map(field)}
    ${groups.length > 0 && html`<${Cap} names=${groups} />`}
    <label class="check">
      <input type="checkbox" checked=${state.address.seen} onChange=${include} />
      Include reviewed items
    </label>
  </section>`;
}

function Values({ id, name, distinct }) {
  const chosen = [state.address.where[name] ?? []].flat();
  const choose = (values) => filter(name, values.length ? values : null);
  const choices = ({ attributes: [{ values }] }) =>
    values
      .filter(({ value }) => !chosen.includes(value))
      .map(({ value, items }) => ({ value, label: value, note: count(items, "item") }));
  const chip = (value) =>
    html`<${Chip} key=${value} text=${value} onRemove=${() => choose(chosen.filter((other) => other !== value))} />`;
  return html`<div class="filter">
    <${Search}
      id=${id} label=${name} placeholder=${chosen.length ? "Add another" : `Any of ${short(distinct)}`}
      find=${(search) => ask("GET", "attributes", { name, search, n: CHOICES + chosen.length }, id)}
      choices=${choices} onPick=${(value) => choose([...chosen, value])}
    />
    ${chosen.map(chip)}
  </div>`;
}

function Bounds({ name, min, max }) {
  const bounds = state.address.where[name] ?? {};
  function field(end, label, extreme) {
    function onInput({ target: { value, valueAsNumber } }) {
      const next = withEntry(bounds, end, value === "" ? null : valueAsNumber);
      update({ typing: { label, text: value } });
      filter(name, Object.keys(next).length ? next : null);
    }
    return html`<input
      type="number" step="any" aria-label=${label} placeholder=${extreme == null ? "" : `${end} ${plain(extreme)}`}
      value=${state.typing?.label === label ? state.typing.text : (bounds[end] ?? "")}
      onInput=${onInput} onBlur=${() => update({ typing: null })}
    />`;
  }
  return html`<fieldset class="filter">
    <legend>${name}</legend>
    <div class="row">${field("min", `${name} from`, min)} to ${field("max", `${name} up to`, max)}</div>
  </fieldset>`;
}

function Cap({ names }) {
  const [[capped, most] = ["", 2]] = Object.entries(state.address.cap);
  const set = (name, number) => adjust({ cap: name ? { [name]: number } : {} });
  const limit = html`<select aria-label="At most" value=${most} onChange=${({ target }) => set(capped, +target.value)}>
    ${CAPS.map((number) => html`<option value=${number}>at most ${number}</option>`)}
  </select>`;
  return html`<fieldset class="filter">
    <legend>Variety</legend>
    <div class="row">
      <select aria-label="Limit the items of each" value=${capped} onChange=${({ target }) => set(target.value, most)}>
        <option value="">no limit</option>
        ${names.map((name) => html`<option value=${name}>per ${name}</option>`)}
      </select>
      ${capped && limit}
    </div>
  </fieldset>`;
}
