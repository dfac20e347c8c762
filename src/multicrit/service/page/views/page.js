// The frame around every view: the header, the key and outages.

import { check } from "../server.js";
import { go, linkTo, state, update } from "../state.js";
import { count } from "./format.js";
import { html } from "./html.js";
import { ItemView } from "./item.js";
import { Notices } from "./notices.js";
import { Heading, Problem } from "./parts.js";
import { ReviewView } from "./review.js";
import { ItemSearch, UserSearch } from "./search.js";
import { UserView } from "./user.js";

export function pageTitle() {
  const { user, item } = state.address;
  return [item, user, "multicrit"].filter(Boolean).join(" · ");
}

export function Page() {
  const { model, locked, outage, address } = state;
  const isOpen = Boolean(model) && !locked;
  const View = (address.item && { item: ItemView, review: ReviewView }[address.view]) || UserView;
  return html`
    <header>
      <a class="brand" href=${linkTo("list")}><img src="page/icon.svg" alt="" width="26" height="26" /> multicrit</a>
      ${isOpen && html`<${Finders} />`}
      <p class="about">${isOpen && html`<${Counts} />`}<a href="docs">API</a></p>
    </header>
    <main>
      ${outage && html`<${Problem}>${outage} The page keeps trying, and nothing that you typed is lost.<//>`}
      ${isOpen && html`<${View} />`}
      ${locked && html`<${Unlock} />`}
      <${Notices} isOpen=${isOpen} />
    </main>
  `;
}

function Finders() {
  const { view, user, item } = state.address;
  const show = (other) =>
    go(view === "item" ? linkTo(view, { user: other, item }) : linkTo("list", { user: other, n: 10 }));
  return html`<div class="finders" role="search">
    <${UserSearch} id="user" label="User" placeholder="A newcomer" value=${user} onPick=${show} />
    <${ItemSearch} id="item" label="Item" onPick=${(found) => go(linkTo("item", { item: found }))} />
  </div>`;
}

function Counts() {
  const { name, reviews, users, items, read_only } = state.model;
  const sizes = [count(reviews, "review"), count(users, "user"), count(items, "item")];
  const parts = [`model ${name}`, ...sizes, ...(read_only ? ["read-only"] : [])];
  return html`<span id="counts" class="links">${parts.map((part) => html`<span>${part}</span>`)}</span>`;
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
      <input
        id="key" type="password" autocomplete="off" pattern="[!-~]+" required ref=${takeFocus}
        value=${state.typedKey} onInput=${(event) => update({ typedKey: event.target.value })}
      />
      <button class="primary">Open</button>
    </div>
    <${Problem}>${state.keyIsWrong && "That is not the server's key."}<//>
  </form>`;
}
