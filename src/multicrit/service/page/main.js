// The page's state, and what each control does to it.

import { call, KeyNeeded, useKey } from "./api.js";
import * as views from "./views.js";

const REVIEWS_SHOWN = 200;
const $ = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

let model;
let user = null; // null for a newcomer
let drafts = []; // reviews that only this page holds: a newcomer's, or any on a read-only server
let cards = new Map();

const keepsRatings = () => user !== null && !model.read_only;
const asker = () => ({ user, history: drafts.map(({ title, ...review }) => review) });

/** An event handler that shows its failure on the page. */
function guarded(action) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    $("error").hidden = true;
    try {
      await action(event);
    } catch (error) {
      $("error").textContent = error.message;
      $("error").hidden = !error.message;
      if (error instanceof KeyNeeded) {
        $("unlock").hidden = false;
        $("key").focus();
      }
    }
  };
}

/** A function that asks and then shows the answer, unless it has been called again meanwhile. */
function latestOnly(ask, show) {
  let latest = 0;
  return async () => {
    const turn = ++latest;
    const answer = await ask();
    if (turn === latest) await show(answer);
  };
}

function weights() {
  const given = views.valuesIn($("sliders"));
  return Object.values(given).some(Boolean) ? given : null; // all at zero matter equally
}

const refreshList = latestOnly(
  () => call("POST", "recommend", { ...asker(), by: $("by").value, weights: weights() }),
  ({ items }) => {
    cards = new Map(items.map((row) => [row.item, cards.get(row.item) ?? newCard(row)]));
    for (const row of items) views.showEstimate(cards.get(row.item), row, model);
    views.arrange($("list"), [...cards.values()]);
    $("empty").hidden = items.length > 0;
  },
);

const refreshReviews = latestOnly(
  async () => (user === null ? { total: 0, ratings: [] } : call("GET", "ratings", { user, n: REVIEWS_SHOWN })),
  ({ total, ratings }) => {
    const rows = [...drafts, ...ratings];
    $("reviews").replaceChildren(...rows.map((row) => views.review(row, guarded(() => remove(row)))));
    if (model.read_only) {
      for (const button of [...$("reviews").querySelectorAll("button")].slice(drafts.length)) button.remove();
    }
    $("reviews-note").textContent = [
      rows.length ? "" : "None yet. Open an item to rate it.",
      total > ratings.length ? `The first ${ratings.length} of ${count(total)}.` : "",
      keepsRatings() ? "" : "Ratings that you give here are not stored.",
    ].join(" ");
  },
);

const suggestUsers = latestOnly(
  () => call("GET", "users", { prefix: $("user").value }),
  ({ users }) => $("users").replaceChildren(...users.map((id) => new Option(id, id))),
);

function newCard(row) {
  const card = views.itemCard(model, keepsRatings() ? "Save the rating" : "Try this rating");
  const details = card.querySelector("details");
  details.ontoggle = guarded(async () => {
    if (details.open) views.showReason(card, await call("POST", "explain", { ...asker(), item: row.item }));
  });
  card.querySelector(".rate").onsubmit = guarded((event) => rate(row, views.valuesIn(event.target)));
  return card;
}

async function rate(row, { overall, ...criteria }) {
  if (overall === undefined && !Object.keys(criteria).length) throw new Error("Choose at least one rating first.");
  const review = { item: row.item, overall, criteria };
  if (keepsRatings()) await call("PUT", "ratings", { ratings: [{ user, ...review }] });
  else drafts = [{ ...review, title: row.title }, ...drafts.filter((draft) => draft.item !== row.item)];
  await afterChange(`Rated ${views.titleOf(row)}. The list now counts it.`);
  $("heading").focus();
}

async function remove(row) {
  if (drafts.includes(row)) {
    drafts = drafts.filter((draft) => draft !== row);
  } else {
    if (!confirm(`Delete the review of ${views.titleOf(row)} by ${user}?`)) return;
    await call("DELETE", "ratings", { user, item: row.item });
  }
  await afterChange(`Removed the review of ${views.titleOf(row)}.`);
  $("rated-heading").focus();
}

async function afterChange(news) {
  for (const card of cards.values()) card.querySelector("details").open = false; // its reason is out of date
  await Promise.all([refreshList(), refreshReviews()]);
  $("status").textContent = news;
}

/** The user stands in the address, so that a link or the Back button leads to them. */
async function followAddress() {
  user = new URLSearchParams(location.hash.slice(1)).get("user") || null;
  drafts = [];
  cards = new Map();
  $("list").replaceChildren();
  $("user").value = user ?? "";
  $("heading").textContent = `Best for ${user ?? "a newcomer"}`;
  await afterChange("Open an item to see why, or to rate it.");
}

async function pick(id) {
  history.pushState(null, "", id ? `#${new URLSearchParams({ user: id })}` : location.pathname);
  await followAddress();
}

function showWeights() {
  for (const input of $("sliders").querySelectorAll("input")) input.previousElementSibling.textContent = `×${input.value}`;
}

async function start() {
  model = await call("GET", "model");
  $("unlock").hidden = true;
  document.querySelector("main").hidden = false;
  $("summary").textContent =
    `${model.name} · ${count(model.reviews)} reviews · ${count(model.users)} users · ${count(model.items)} items`;
  $("weights").hidden = model.criteria.length < 2;
  $("sliders").replaceChildren(...model.criteria.map(views.slider));
  showWeights();
  window.onhashchange = guarded(followAddress);
  await followAddress();
}

$("unlock").onsubmit = guarded(() => {
  useKey($("key").value);
  return start();
});
$("who").onsubmit = guarded(() => pick($("user").value.trim()));
$("newcomer").onclick = guarded(() => pick(""));
$("user").oninput = $("user").onfocus = guarded(suggestUsers);
$("wishes").oninput = guarded(() => {
  showWeights();
  return refreshList();
});
$("wishes").onreset = () => setTimeout($("wishes").oninput); // the fields are reset after the event
guarded(start)();
