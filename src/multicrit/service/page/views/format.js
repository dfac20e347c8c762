// Numbers, dates and names as people read them.

import { state } from "../state.js";

const digits = (options) => new Intl.NumberFormat("en", options).format;
const withMinus = (format) => (value) => format(value).replace("-", "−");

export const short = withMinus(digits({ maximumFractionDigits: 2, signDisplay: "negative" }));
export const fixed = (value, places = 2) =>
  withMinus(digits({ minimumFractionDigits: places, maximumFractionDigits: places, signDisplay: "negative" }))(value);
export const signed = withMinus(
  digits({ minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: "exceptZero" }),
);
export const percent = digits({ style: "percent" });
export const count = (number, noun) => `${short(number)} ${noun}${number === 1 ? "" : "s"}`;
export const series = (names) => new Intl.ListFormat("en").format(names);

export function dateOf({ time, isTrial }) {
  if (isTrial) return "Only in this tab";
  return time ? new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" }) : "No date";
}

export const titleOf = (row) => row.title ?? row.item;
export const nameOf = (user) => user || "the newcomer";
export const labelOf = (column) => state.model.labels[column];
export const scaleOf = (column) => state.model.scales[column];
export const range = ({ low, high }) => `${short(low)} to ${short(high)}`;

/** A number as a field takes it. It has no thousands' comma, which would also spoil a year. */
export const plain = (value) => String(Number(value.toFixed(2)));

export function valueText(value) {
  if (Array.isArray(value)) return value.join(", ");
  return typeof value === "number" ? plain(value) : value;
}

/** What counts as liking, as in "4 or more". */
export const liking = () => `${short(state.model.like)} or ${scaleOf("overall").lower_is_better ? "less" : "more"}`;

/** Where a value lies on its scale, from 0 for the worst to 1 for the best. */
export function place(value, { low, high, lower_is_better }) {
  const share = high > low ? Math.min(Math.max((value - low) / (high - low), 0), 1) : 1;
  return lower_is_better ? 1 - share : share;
}
