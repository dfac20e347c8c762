// What stays in a corner of every view: ratings that are not saved, what was just done, and Undo.

import { discard, dismiss, problemOf, restore } from "../reviews.js";
import { linkTo, state, update } from "../state.js";
import { nameOf, titleOf } from "./format.js";
import { html } from "./html.js";
import { once } from "./parts.js";

export const Notices = ({ isOpen }) => html`<div class="notices">
  ${isOpen && state.drafts.map((draft) => html`<${Unsaved} ...${draft} />`)}
  <div class="news" role="status">
    ${state.news && html`<p>${state.news}<${Close} onClick=${() => update({ news: "" })} /></p>`}
    ${isOpen && state.removed.map((removal) => html`<${Removed} key=${removal} removal=${removal} />`)}
  </div>
</div>`;

const reviewName = (row, user) => html`<bdi>${titleOf(row)}</bdi> by <bdi>${nameOf(user)}</bdi>`;

/** Typed ratings are named here, so that none is forgotten when its form leaves the screen. */
const Unsaved = ({ user, item, title }) => html`<p class="unsaved">
  <span>
    ${problemOf(user, item) ? "Saving failed: " : "Not saved yet: "}
    <a href=${linkTo("review", { user, item })}>${reviewName({ item, title }, user)}</a>
  </span>
  <button type="button" class="link" onClick=${once(() => discard(user, item))}>Discard</button>
</p>`;

const Removed = ({ removal }) => html`<p>
  <span>Removed the review of ${reviewName(removal.review, removal.user)}. ${removal.problem}</span>
  <button type="button" class="link" onClick=${once(() => restore(removal))}>Undo</button>
  <${Close} onClick=${() => dismiss(removal)} />
</p>`;

const Close = ({ onClick }) =>
  html`<button type="button" class="link" aria-label="Close" onClick=${once(onClick)}>×</button>`;
