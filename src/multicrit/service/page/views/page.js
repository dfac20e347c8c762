// The frame around every view: the header, the key, outages, and what has just happened.

import { dismiss, restore } from "../reviews.js";
import { check } from "../server.js";
import { go, linkTo, state, update } from "../state.js";
import { count, nameOf, titleOf } from "./format.js";
import { html } from "./html.js";
import { ItemView } from "./item.js";
import { Heading } from "./parts.js";
import { ReviewView } from "./review.js";
import { ItemSearch, UserSearch } from "./search.js";
import { UserView } from "./user.js";

export function pageTitle() {
  const { user, item } = state.address;
  return [item, user, "multicrit"].filter(Boolean).join(" · ");
}

export function Page() {
  const { model, locked, outage, address } = state;
  const isOpen = model && !locked;
  const View = (address.item && { item: ItemView, review: ReviewView }[address.view]) || UserView;
  return html`
    <header>
      <a class="brand" href=${linkTo("list")}><img src="page/icon.svg" alt="" width="26" height="26" /> multicrit</a>
      ${isOpen && html`<${Finders} />`}
      <p class="about">${isOpen && html`<${Counts} />`} <a href="docs">API</a></p>
    </header>
    <main>
      ${outage && html`<p id="outage" class="problem" role="alert">${outage} The page keeps trying, and nothing that you typed is lost.</p>`}
      ${isOpen && html`<${View} />`}
      ${locked && html`<${Unlock} />`}
      <div class="tray">${isOpen && html`<${Unsaved} />`}<${News} /></div>
    </main>
  `;
}

function Finders() {
  const { view, user, item } = state.address;
  const show = (other) => go(view === "item" ? linkTo(view, { user: other, item }) : linkTo("list", { user: other, n: 10 }));
  return html`<div class="finders" role="search">
    <${UserSearch} id="user" label="User" placeholder="A newcomer" value=${user} onPick=${show} />
    <${ItemSearch} id="item" label="Item" onPick=${(found) => go(linkTo("item", { item: found }))} />
  </div>`;
}

function Counts() {
  const { name, reviews, users, items, read_only } = state.model;
  const parts = [name, count(reviews, "review"), count(users, "user"), count(items, "item"), read_only && "read-only"];
  return html`<span id="counts">${parts.filter(Boolean).join(" · ")}</span>`;
}

const takeFocus = (element) => element?.focus();

function Unlock() {
  function onSubmit(event) {
    event.preventDefault();
    update({ key: state.typedKey, keyIsWrong: false });
    check().then(() => update({ keyIsWrong: state.locked && !state.outage }));
  }
  return html`<form class="card stack unlock" onSubmit=${onSubmit}>
    <${Heading}><label for="key">This server needs its API key</label><//>
    <div class="row">
      <input id="key" type="password" autocomplete="off" pattern="[!-~]+" required ref=${takeFocus}
        value=${state.typedKey} onInput=${(event) => update({ typedKey: event.target.value })} />
      <button class="primary">Open</button>
    </div>
    ${state.keyIsWrong && html`<p class="problem" role="alert">That is not the server's key.</p>`}
  </form>`;
}

/** Every review with typed ratings, so that none is forgotten when its form leaves the screen. */
const Unsaved = () =>
  state.drafts.length > 0 &&
  html`<p class="unsaved">
    <b>Not saved yet:</b>
    ${state.drafts.map((draft) => html`<a href=${linkTo("review", { user: draft.user, item: draft.item })}><bdi>${titleOf(draft)}</bdi>, by <bdi>${nameOf(draft.user)}</bdi></a>`)}
  </p>`;

const News = () => html`<div class="news" role="status">
  ${state.news && html`<p>${state.news} <${Close} onClick=${() => update({ news: "" })} /></p>`}
  ${state.removed.map(
    (removal) => html`<p key=${removal}>
      <span>Removed the review of <bdi>${titleOf(removal.review)}</bdi> by <bdi>${nameOf(removal.user)}</bdi>. ${removal.problem}</span>
      <button type="button" class="link" onClick=${() => restore(removal)}>Undo</button>
      <${Close} onClick=${() => dismiss(removal)} />
    </p>`,
  )}
</div>`;

const Close = ({ onClick }) => html`<button type="button" class="link" aria-label="Close" onClick=${onClick}>×</button>`;
