// Calls to the server, and its answers. An answer is filed under its question, so no view can show another's.

import { state, update } from "./state.js";

const WATCH_MS = 2000;
const PATIENCE_MS = 4000;

/** A refusal, or with status 0 no answer at all. */
class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
    this.passes = status === 0 || status === 401 || status > 500; // the same request may work later
    this.isRefusal = status >= 400 && status < 500; // nothing was written
  }
}

/** `values` go in the query of a GET or a DELETE, and otherwise in the body. Paths are relative, for a proxy's sake. */
export async function call(method, path, values, signal) {
  const headers = state.key ? { Authorization: `Bearer ${state.key}` } : {};
  const request = { method, headers, signal };
  if (method === "GET" || method === "DELETE") {
    path += `?${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null))}`;
  } else {
    headers["Content-Type"] = "application/json";
    request.body = JSON.stringify(values);
  }
  const response = await fetch(path, request).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (response?.ok && body) return body;
  if (!response || response.ok) throw new Failure(0, "The server does not answer.");
  if (response.status === 401) update({ locked: true });
  throw new Failure(response.status, body?.detail ?? `The server answered ${response.status}.`);
}

const answers = new Map();
let wanted = new Set();

/**
 * What is known so far of a question's answer: `data`, `error` and `loading`. Views call this as they draw.
 * Questions that share a `subject` replace each other, and the last answer stays until the next one comes or fails.
 */
export function ask(method, path, values = {}, subject = undefined) {
  const question = JSON.stringify([method, path, values]);
  const name = subject ?? question;
  wanted.add(name);
  if (!answers.has(name)) answers.set(name, {});
  const answer = answers.get(name);
  if (answer.question !== question)
    load(Object.assign(answer, { question, request: [method, path, values], error: null }));
  return answer;
}

async function load(answer) {
  answer.controller?.abort();
  const { signal } = (answer.controller = new AbortController());
  const { question, request } = answer;
  Object.assign(answer, { loading: true, model: state.model });
  const outcome = await call(...request, signal).then(
    (data) => ({ data, error: null, answered: question, values: request[2] }),
    (error) => (error.passes && answer.answered === question ? { error } : { error, data: null }),
  );
  if (signal.aborted) return;
  Object.assign(answer, outcome, { loading: false });
  update();
}

/** Run `draw`, and drop the questions that it no longer asks. */
export function keepingAnswersFor(draw) {
  wanted = new Set();
  draw();
  for (const name of new Set(answers.keys()).difference(wanted)) {
    answers.get(name).controller.abort();
    answers.delete(name);
  }
}

export const askAgain = (which = () => true) => Promise.all([...answers.values()].filter(which).map(load));

/** Learn whether the server is there and whether it has changed, and renew the answers that need it. */
export async function check() {
  try {
    const model = await call("GET", "model", {}, AbortSignal.timeout(PATIENCE_MS));
    const isBack = state.locked || state.outage;
    if (isBack || JSON.stringify(model) !== JSON.stringify(state.model)) update({ model, locked: false, outage: "" });
    // A question under way is left to finish, or on a busy site a slow one would never be answered.
    askAgain((answer) => isBack || (!answer.loading && (answer.model !== state.model || answer.error?.passes)));
  } catch (error) {
    update(error.status === 401 ? { outage: "" } : { outage: error.message, news: "" });
  }
}

/** Check now and then, so that the page notices an outage, its end, and what others write. */
export async function watch() {
  if (!state.locked && !(state.model && document.hidden)) await check();
  setTimeout(watch, WATCH_MS);
}
