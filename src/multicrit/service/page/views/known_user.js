// The check that stands before everything about a user. A slip in typing must not get a list, or make a user.

import { ask } from "../server.js";
import { link, state, update } from "../state.js";
import { html } from "./html.js";
import { shown } from "./parts.js";

const NEAR_MATCHES = 8;

/** Show `view(number of stored reviews)` if the user exists. */
export function forKnownUser(view) {
  const { user } = state.address;
  if (!user) return view(0);
  // A model that was fitted on a cluster knows its users, but holds no reviews.
  const ifListed = ({ users, near }) =>
    users.includes(user) ? view(0) : html`<${NoSuchUser} user=${user} matches=${[...users, ...near]} />`;
  return shown(ask("GET", "ratings", { user, n: 1 }), ({ total }) =>
    total || state.newUsers.includes(user)
      ? view(total)
      : shown(ask("GET", "users", { search: user, n: NEAR_MATCHES }), ifListed),
  );
}

function NoSuchUser({ user, matches }) {
  const match = (id) => html`<a href=${link({ user: id })}><bdi>${id}</bdi></a>`;
  const start = () => update({ newUsers: [...state.newUsers, user], focus: "heading" });
  return html`<section class="card stack unknown">
    <div role="alert"><h2>There is no user “<bdi>${user}</bdi>”.</h2></div>
    ${matches.length > 0 && html`<p class="links">Near matches: ${matches.map(match)}</p>`}
    <p><button type="button" onClick=${start}>Start a new user with this id</button></p>
  </section>`;
}
