// Answers as elements. Text from the data only ever goes into textContent, so it cannot become markup.

const MOST_LEVELS_IN_A_MENU = 21;
const BASES = {
  "new-user": "from others' reviews alone",
  fallback: "from average ratings alone",
  "non-personal": "the same for every user",
};

export const titleOf = (row) => row.title ?? row.item;

const short = (value) => String(Number(value.toPrecision(6)));
const range = ({ low, high }) => `${Number(low.toFixed(2))} to ${Number(high.toFixed(2))}`;
const percent = (share) => `${100 * share}%`;

function fromTemplate(id) {
  return document.getElementById(id).content.firstElementChild.cloneNode(true);
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function setTexts(root, texts) {
  for (const [selector, text] of Object.entries(texts)) root.querySelector(selector).textContent = text;
}

/** Where a value lies on its scale, from 0 for the worst to 1 for the best. */
function place(value, { low, high, lower_is_better }) {
  const share = high > low ? (value - low) / (high - low) : 1;
  return lower_is_better ? 1 - share : share;
}

export function slider(name) {
  const view = fromTemplate("slider");
  view.querySelector(".name").textContent = view.querySelector("input").dataset.column = name;
  return view;
}

export function review(row, onRemove) {
  const view = fromTemplate("review");
  setTexts(view, { ".title": titleOf(row), strong: row.overall == null ? "" : short(row.overall) });
  const button = view.querySelector("button");
  button.ariaLabel = `Remove the review of ${titleOf(row)}`;
  button.onclick = onRemove;
  return view;
}

function ratingField(name, { low, high, step }) {
  const levels = step ? Math.round((high - low) / step) + 1 : Infinity;
  let input;
  if (levels <= MOST_LEVELS_IN_A_MENU) {
    input = document.createElement("select");
    input.append(new Option("–", ""), ...Array.from({ length: levels }, (_, at) => new Option(short(low + at * step))));
  } else {
    const limits = { min: short(low), max: short(high), step: step ?? "any" };
    input = Object.assign(document.createElement("input"), { type: "number", ...limits });
  }
  input.dataset.column = name;
  const label = element("label", "");
  label.append(element("span", name), input);
  return label;
}

/** The numbers in a form's fields, by column; blanks are left out. */
export function valuesIn(form) {
  const given = [...form.querySelectorAll("[data-column]")].filter((input) => input.value !== "");
  return Object.fromEntries(given.map((input) => [input.dataset.column, Number(input.value)]));
}

export function itemCard(model, saveLabel) {
  const card = fromTemplate("item");
  const columns = model.overall_is_mean ? model.criteria : ["overall", ...model.criteria];
  card.querySelector(".fields").append(...columns.map((name) => ratingField(name, model.scales[name])));
  card.querySelector(".rate button").textContent = saveLabel;
  return card;
}

export function showEstimate(card, row, model) {
  const scale = model.scales.overall;
  const hasInterval = row.low != null;
  const chance = row.p_like == null ? "" : `${Math.round(100 * row.p_like)}% likely to like it`;
  setTexts(card, {
    ".rank": row.rank,
    ".title": titleOf(row),
    ".note": [chance, BASES[row.basis]].filter(Boolean).join(", "),
    ".overall strong": row.overall.toFixed(2),
    ".range": hasInterval ? `80%: ${range(row)}` : `of ${range(scale)}`,
  });
  card.querySelector(".mark").style.left = percent(place(row.overall, scale));
  const interval = card.querySelector(".interval");
  interval.hidden = !hasInterval;
  if (hasInterval) {
    const ends = [place(row.low, scale), place(row.high, scale)];
    interval.style.left = percent(Math.min(...ends));
    interval.style.right = percent(1 - Math.max(...ends));
  }
  const bars = model.criteria.map((name) => {
    const bar = fromTemplate("bar");
    setTexts(bar, { ".name": name, ".value": row.criteria[name].toFixed(1) });
    bar.title = name;
    bar.querySelector(".fill").style.width = percent(place(row.criteria[name], model.scales[name]));
    return bar;
  });
  card.querySelector(".bars").replaceChildren(...bars);
}

export function showReason(card, why) {
  const line = (name, ...cells) => {
    const row = document.createElement("tr");
    row.append(element("th", name), ...cells.map((cell) => element("td", cell)));
    return row;
  };
  const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);
  const reasons = why.reasons.length ? why.reasons : ["This model gives no reason beyond its estimate."];
  card.querySelector(".reasons").replaceChildren(...reasons.map((reason) => element("li", reason)));
  // Some models predict the overall rating alone, and no criterion adds anything to it.
  card.querySelector("table").hidden = why.criteria.every((one) => !one.weight);
  card.querySelector("tbody").replaceChildren(
    line("base", "", "", why.base.toFixed(2)),
    ...why.criteria.map((one) =>
      line(one.criterion, one.value.toFixed(2), `${Math.round(100 * one.weight)}%`, signed(one.contribution)),
    ),
    line("overall", "", "", why.overall.toFixed(2)),
  );
}

/** Put the cards in this order, and let each glide from where it was. */
export function arrange(list, cards) {
  const before = new Map([...list.children].map((card) => [card, card.offsetTop]));
  const focused = document.activeElement;
  list.replaceChildren(...cards);
  if (list.contains(focused)) focused.focus({ preventScroll: true });
  if (!before.size || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const card of cards) {
    const from = before.has(card) ? { translate: `0 ${before.get(card) - card.offsetTop}px` } : { opacity: 0 };
    card.animate([{ ...from, offset: 0 }], { duration: 280, easing: "ease-out" });
  }
}
