// A box that suggests as one types: the ARIA pattern of a combobox with a list.

import { ask } from "../server.js";
import { state, update } from "../state.js";
import { count, titleOf } from "./format.js";
import { html } from "./html.js";

/**
 * `find(text, id)` gives the server's answer, and `choices(data)` turns that into `value`, `label` and `note`.
 * Enter takes the marked choice. With none marked it takes the first, or with `takesText` what was typed.
 */
export function Search({ id, label, placeholder, find, choices, onPick, takesText = false, value = "" }) {
  const { text = value, marked = -1 } = state.search?.id === id ? state.search : {};
  const answer = state.search?.id === id && find(text === value ? "" : text.trim(), id);
  const options = answer?.data ? choices(answer.data) : [];
  const close = () => state.search?.id === id && update({ search: null });
  const open = (changes) => update({ search: { id, text, marked: -1, ...changes } });
  const pick = (picked) => {
    close();
    onPick(picked);
  };

  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) open({ marked: Math.max(Math.min(marked + step, options.length - 1), -1) });
    else if (event.key === "Escape") close();
    else if (event.key !== "Enter" || event.isComposing) return;
    else if (options[marked]) pick(options[marked].value);
    else if (takesText) pick(text.trim());
    else if (options.length && !answer.loading) pick(options[0].value);
    event.preventDefault();
  }

  // Keyed, so that an answer that arrives during a click cannot put another choice under it.
  const choice = (option, at) => html`<li
    key=${option.value} id="${id}-${at}" role="option" aria-selected=${at === marked} onClick=${() => pick(option.value)}
  ><bdi>${option.label}</bdi> <span class="quiet">${option.note}</span></li>`;

  return html`<div class="search">
    <label for=${id}>${label}</label>
    <input
      id=${id} role="combobox" value=${text} placeholder=${placeholder}
      autocomplete="off" autocapitalize="off" spellcheck=${false} maxlength="300" enterkeyhint="search"
      aria-autocomplete="list" aria-expanded=${options.length > 0} aria-controls="${id}-choices"
      aria-activedescendant=${options[marked] && `${id}-${marked}`}
      onInput=${(event) => open({ text: event.target.value })} onClick=${() => open()}
      onKeyDown=${onKeyDown} onFocus=${(event) => event.target.select()} onBlur=${close}
    />
    <ul
      id="${id}-choices" class="choices" role="listbox" aria-label="Choices" hidden=${!options.length}
      onMouseDown=${(event) => event.preventDefault()}
    >${options.map(choice)}</ul>
    ${answer && !options.length && html`<p class="choices quiet" role="status">${whyNone(answer)}</p>`}
  </div>`;
}

const whyNone = ({ error, loading }) => error?.message ?? (loading ? "Searching…" : "Nothing matches.");

export const CHOICES = 10;

const userChoices = ({ users, near }) =>
  [...users, ...near].map((user) => ({ value: user, label: user, note: users.length ? "" : "near match" }));

/** Titles may repeat, so each comes with the item's first category. */
const itemChoices = ({ items }) =>
  items.map((row) => {
    const category = Object.values(row.attributes).find((value) => typeof value === "string");
    const note = [category, count(row.reviews, "review")].filter(Boolean).join(" · ");
    return { value: row.item, label: titleOf(row), note };
  });

export const UserSearch = (props) => html`<${Search}
  ...${props} takesText
  find=${(search, id) => ask("GET", "users", { search, n: CHOICES }, id)}
  choices=${userChoices}
/>`;

export const ItemSearch = (props) => html`<${Search}
  ...${props} placeholder="Title or id"
  find=${(search, id) => ask("GET", "items", { search, n: CHOICES }, id)}
  choices=${itemChoices}
/>`;
