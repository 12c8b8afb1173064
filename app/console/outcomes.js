// What became of a published event.

import { api } from "./api.js";
import { label } from "./format.js";
import { badge } from "./widgets.js";

const WAIT_SECONDS = 5;
const TONES = { stored: "good", duplicate: "good", rejected: "bad", lost: "bad", failed: "bad", unknown: "warn" };

export const outcomeBadge = (status) => badge(label(status), TONES[status] ?? "faded");

/** Of a receipt for one event. It is `pending` if a few seconds have not settled it. */
export async function outcomeOf({ tickets }) {
  const { items } = await api("POST", "events/outcomes", { wait: true, timeout: WAIT_SECONDS }, { tickets });
  return items[0];
}
