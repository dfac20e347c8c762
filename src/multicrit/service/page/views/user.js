// A user: their list, or their reviews.

import { trialsOf } from "../reviews.js";
import { linkTo, state } from "../state.js";
import { Controls } from "./controls.js";
import { short } from "./format.js";
import { History } from "./history.js";
import { html } from "./html.js";
import { forKnownUser } from "./known_user.js";
import { List } from "./list.js";
import { Heading } from "./parts.js";

export function UserView() {
  const { user, view } = state.address;
  const open = view === "reviews" ? view : "list";
  const tab = (name, text) => html`<a href=${linkTo(name)} aria-current=${name === open ? "page" : null}>${text}</a>`;
  const body = (total) => html`
    <nav class="tabs" aria-label="This user">
      ${tab("list", "Recommended")}${tab("reviews", `Reviews (${short(total + trialsOf(user).length)})`)}
    </nav>
    <div class="columns ${open === "reviews" ? "side-last" : ""}">
      ${open === "reviews" ? html`<${History} total=${total} />` : html`<${Controls} /><${List} />`}
    </div>
  `;
  const aside = user
    ? html`<a href=${linkTo("list", { user: "" })}>Start as a newcomer</a>`
    : html`<span class="quiet">Rate a few items and watch the list change, or choose a user above.</span>`;
  return html`
    <div class="row headline"><${Heading} kind=${user && "User"}><bdi>${user || "A newcomer"}</bdi><//>${aside}</div>
    ${forKnownUser(body)}
  `;
}
