// Templates. Preact sets every value as text, so nothing from the data can become markup.

import htm from "../vendor/htm.mjs";
import { h } from "../vendor/preact.mjs";

export const html = htm.bind(h);
