// Typing, saving and removing reviews. Each action is given the user and the review that were on screen.

import { ask, askAgain, call, check } from "./server.js";
import { state, update } from "./state.js";

const PATIENCE_MS = 10_000;
const UNDOS_KEPT = 3;
const CONFLICT = 409;
const CHANGED = "This review was changed elsewhere, and is shown as it is now.";

export const isStored = (user) => user !== "" && !state.model.read_only;
export const trialsOf = (user) => state.trials.filter((trial) => trial.user === user);

const isOf = (user, item) => (entry) => entry.user === user && entry.item === item;
const without = (entries, user, item) => entries.filter((entry) => !isOf(user, item)(entry));
export const draftOf = (user, item) => state.drafts.find(isOf(user, item));
export const problemOf = (user, item) => state.problems.find(isOf(user, item))?.text;

/** Who a question is about. */
export function asker() {
  const { user } = state.address;
  const history = trialsOf(user).map((trial) => ({ item: trial.item, ...body(ratingsOf(trial)) }));
  return { user: user || null, history };
}

/** An answer whose `ratings` hold the user's review of the item, if there is one. */
export function reviewOf(user, item) {
  const trials = state.trials.filter(isOf(user, item));
  return trials.length || !user ? { data: { ratings: trials } } : ask("GET", "ratings", { user, item });
}

/** A review's ratings by column. An overall rating that is only the criteria's mean is none of them. */
export function ratingsOf(review) {
  const overall = state.model.overall_is_mean ? null : review?.overall;
  return new Map(Object.entries({ ...review?.criteria, overall }).filter(([, value]) => value != null));
}

function body(ratings) {
  const { overall, ...criteria } = Object.fromEntries(ratings);
  return { overall, criteria };
}

/** What the server compares with its own review, to refuse a change from a tab that is out of date. */
const versionOf = (review) => (review ? (review.time ?? "undated") : "absent");

/** A deletion at the review's own time lets Undo bring back its date. The server takes no time in the future. */
const timeOf = (review) => (Date.parse(review.time) <= Date.now() ? review.time : null);

function report(user, item, text) {
  update({ problems: [...without(state.problems, user, item), { user, item, text }] });
}

function amend(user, item, changes) {
  update({ drafts: state.drafts.map((draft) => (isOf(user, item)(draft) ? { ...draft, ...changes } : draft)) });
}

export function type(user, { item, title }, review, column, text) {
  if (!draftOf(user, item))
    update({ drafts: [...state.drafts, { user, item, title, seen: versionOf(review), fields: [] }] });
  amend(user, item, {
    fields: [...draftOf(user, item).fields.filter((field) => field.column !== column), { column, text }],
  });
}

export function discard(user, item) {
  update({
    drafts: without(state.drafts, user, item),
    problems: without(state.problems, user, item),
    focus: "heading",
  });
}

/** Send a write, and renew the answers. It gives the failure, if there is one. */
async function write(method, values) {
  update({ writing: true, news: "" });
  const failure = await call(method, "ratings", values, AbortSignal.timeout(PATIENCE_MS)).then(
    ({ superseded }) => superseded > 0 && { status: CONFLICT, isRefusal: true },
    (error) => error,
  );
  if (failure.status !== 0) {
    await check();
    await askAgain((answer) => answer.request[1] === "ratings");
  }
  update({ writing: false });
  return failure;
}

function inWords({ status, isRefusal, message }, done) {
  return `${isRefusal ? "Not" : "This may not be"} ${done}. ${status === CONFLICT ? CHANGED : message}`;
}

export async function save(user, { item, title }, review) {
  const draft = draftOf(user, item);
  if (state.writing || !draft) return;
  const typed = draft.fields.map(({ column, text }) => [column, text === "" ? null : Number(text)]);
  const ratings = new Map([...ratingsOf(review), ...typed]);
  if (ratings.values().every((value) => value == null)) return report(user, item, "Choose at least one rating.");
  if (isStored(user)) {
    const failure = await write("PATCH", { user, item, ...body(typed), seen: draft.seen ?? versionOf(review) });
    if (failure.status === CONFLICT) {
      amend(user, item, { seen: null });
      return report(user, item, `Not saved. ${CHANGED} Your changes are marked; save again to make them.`);
    }
    if (failure) return report(user, item, inWords(failure, "saved"));
  } else {
    update({ trials: [{ user, item, title, ...body(ratings), isTrial: true }, ...without(state.trials, user, item)] });
  }
  // What was typed while the server was answering is still to be saved.
  if (draftOf(user, item)?.fields === draft.fields) discard(user, item);
  else amend(user, item, { seen: null });
  const news = `${isStored(user) ? "Saved" : "Tried"} the review of ${title ?? item}.`;
  update({ news, opened: state.opened.filter((open) => open !== item) });
}

export async function remove(user, review) {
  if (state.writing) return;
  const { item } = review;
  if (review.isTrial) {
    update({ trials: without(state.trials, user, item) });
  } else {
    update({ newUsers: [...new Set([...state.newUsers, user])] }); // this may be their last review
    const failure = await write("DELETE", { user, item, time: timeOf(review), seen: versionOf(review) });
    if (failure) return report(user, item, inWords(failure, "removed"));
  }
  discard(user, item);
  update({ news: "", removed: [...state.removed, { user, review }].slice(-UNDOS_KEPT) });
}

export function dismiss(removal) {
  update({ removed: state.removed.filter((other) => other !== removal), focus: "heading" });
}

export async function restore(removal) {
  if (state.writing) return;
  const { user, review } = removal;
  const { item } = review;
  if (review.isTrial) {
    update({ trials: [review, ...without(state.trials, user, item)] });
  } else {
    const whole = { user, item, ...body(ratingsOf(review)), time: timeOf(review), seen: "absent" };
    const failure = await write("PUT", { ratings: [whole] });
    const problem = failure.status === CONFLICT ? "It cannot be brought back after a later change." : failure.message;
    if (failure)
      return update({ removed: state.removed.map((other) => (other === removal ? { ...removal, problem } : other)) });
  }
  dismiss(removal);
  update({ news: `Brought back the review of ${review.title ?? item}.` });
}
