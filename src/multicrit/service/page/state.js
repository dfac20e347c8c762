// All that the page knows, in one object. Views only read it; `update` and `go` change it and draw the page again.

/** What is being looked at. It lives in the address, so a reload, a link and Back all keep it. */
const START = {
  view: "list", // or "reviews", "review", "item"
  user: "", // empty for a newcomer
  item: "",
  by: "score",
  weights: {},
  where: {},
  cap: {},
  seen: false,
  n: 10,
  page: 1,
  rivals: [], // ids
  sharing: "", // or the attribute whose value the rivals share
};

/** What a person has entered and the server does not hold. It lasts as long as the tab. */
const ENTERED = {
  drafts: [], // ratings that are typed and not saved
  trials: [], // reviews that only steer this tab's lists: a newcomer's, or any on a read-only server
  newUsers: [], // ids with no review that were asked for on purpose
};
const STORAGE_KEY = `multicrit ${location.pathname}`;

export const state = {
  address: readAddress(),
  ...ENTERED,
  ...JSON.parse(sessionStorage.getItem(STORAGE_KEY)),
  model: null,
  outage: "", // why the server cannot be used
  locked: false, // whether it wants a key
  key: "", // never stored, so it is gone after a reload
  typedKey: "",
  keyIsWrong: false,
  search: null, // the search box in use: its id, text and marked choice
  typing: null, // the number field in use: its label and text, since "4.0" may be on its way to "4.05"
  opened: [], // the items whose rows are open
  controlsShown: false, // on a narrow screen
  writing: false,
  problems: [], // why a review was not saved or removed; each stays until it is, or is discarded
  news: "",
  removed: [], // reviews that can be brought back
  focus: null, // the id of an element to move to, once it is drawn
};

let draw;
let drawIsDue = false;

export function onUpdate(listener) {
  draw = listener;
}

export function update(changes = {}) {
  Object.assign(state, changes);
  if (Object.keys(changes).some((name) => name in ENTERED)) {
    const entered = Object.keys(ENTERED).map((name) => [name, state[name]]);
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(Object.fromEntries(entered)));
  }
  if (drawIsDue) return;
  drawIsDue = true;
  queueMicrotask(() => {
    drawIsDue = false;
    draw();
  });
}

/** The address of what is shown now, with these changes. */
export function link(changes) {
  const written = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const parts = Object.entries({ ...state.address, ...changes }).map(([name, value]) => [name, written(value)]);
  return `#${new URLSearchParams(parts.filter(([name, text]) => text !== written(START[name])))}`;
}

/** The address of another view. It keeps the user and how their list is steered. */
export const linkTo = (view, changes) => link({ view, item: "", page: 1, rivals: [], ...changes });

export function go(address) {
  location.hash = address;
}

/** Change the address in place, so that Back does not step through each move of a slider. */
export function adjust(changes) {
  history.replaceState(null, "", link(changes));
  update({ address: readAddress() });
}

/** `object` with `value` under `name`, or without that name if the value is null. */
export function withEntry(object, name, value) {
  const { [name]: _, ...others } = object;
  return value == null ? others : { ...others, [name]: value };
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const read = ([name, usual]) => [
    name,
    typeof usual === "string" ? (given.get(name) ?? usual) : parsed(given.get(name), usual),
  ];
  return Object.fromEntries(Object.entries(START).map(read));
}

/** Objects get no prototype, since they are looked up by names from the data, such as "constructor". */
function parsed(text, usual) {
  const kind = (value) => Object.prototype.toString.call(value);
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    // A link that was cut short still leads somewhere.
  }
  if (kind(value) !== kind(usual)) value = usual;
  return kind(value) === kind({}) ? { __proto__: null, ...value } : value;
}

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  update({ address: readAddress(), opened: [], search: null, typing: null, news: "", focus: "heading" });
});
