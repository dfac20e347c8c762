// Draws the page from the state, whenever that changes.

import { keepingAnswersFor, watch } from "./server.js";
import { onUpdate, state } from "./state.js";
import { render } from "./vendor/preact.mjs";
import { html } from "./views/html.js";
import { Page, pageTitle } from "./views/page.js";

const rows = () => [...document.querySelectorAll(".list > li")];

/** Let each row glide from where it was, if the order has changed. */
function glide(tops) {
  const before = [...tops.keys()];
  if (!tops.size || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  if (rows().every((row, at) => row === before[at])) return;
  for (const row of rows()) {
    const from = tops.has(row) ? { translate: `0 ${tops.get(row) - row.offsetTop}px` } : { opacity: 0 };
    row.animate([{ ...from, offset: 0 }], { duration: 280, easing: "ease-out" });
  }
}

onUpdate(() => {
  const tops = new Map(rows().map((row) => [row, row.offsetTop]));
  keepingAnswersFor(() => render(html`<${Page} />`, document.getElementById("page")));
  document.title = pageTitle();
  glide(tops);
  const target = state.focus && document.getElementById(state.focus);
  if (target) {
    state.focus = null;
    if (!state.search) target.focus({ preventScroll: true });
  }
});
watch();
