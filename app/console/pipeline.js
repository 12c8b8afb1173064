// Lag, workers, incidents and dead letters.

import { api, gather, pause } from "./api.js";
import { h } from "./dom.js";
import { dotted, duration, label, moment } from "./format.js";
import { outcomeOf } from "./outcomes.js";
import { paged, refreshAll, region } from "./regions.js";
import { session } from "./session.js";
import * as ui from "./widgets.js";

const EVERYONE = { all_tenants: true };
const LOOKS_FOR_A_RETURN = 10;
const INCIDENTS = {
  log_went_back: "The log lost its tail",
  log_replaced: "The log was made anew",
  records_lost: "Records left the log unread",
  store_went_back: "The store went back",
};

const number = (value) => value?.toLocaleString() ?? "Unknown";

const prose = (text) => text.split("`").map((piece, place) => (place % 2 ? h("code", piece) : piece));

function incidents(items) {
  const row = ({ kind, partition, at, since, records }) => [
    INCIDENTS[kind] ?? label(kind),
    String(partition),
    h("span.when", moment(at)),
    h("span.when", since ? moment(since) : "Unknown"),
    number(records),
  ];
  const columns = ["Incident", "Partition", "Noticed", "Whole up to", "Records lost"];
  return items.length > 0 && h("section", { "aria-label": "Incidents" }, ui.table(columns, items.map(row)));
}

const health = (status) => [
  h("div.row.verdict", status.healthy ? ui.badge("Healthy", "good") : ui.badge("Needs attention", "bad")),
  status.problems.map((text) => h("p.problem", prose(text))),
  incidents(status.incidents),
  ui.tiles([
    ["Lag, in records", number(status.lag)],
    [
      "Oldest pending",
      status.oldest_pending_seconds
        ? duration(status.oldest_pending_seconds)
        : status.lag === null
          ? "Unknown"
          : "None",
    ],
    status.workers !== null && ["Workers", number(status.workers)],
    ["Dead letters", number(status.dead_letters)],
  ]),
  ui.properties(
    [
      ["Log", status.log],
      ["Store", status.store],
      ["Model", status.embedding_model ?? "None yet"],
      ["Consolidated", status.last_consolidation ? moment(status.last_consolidation) : "Never"],
      ["LLM extractions", `${status.pending_extractions} pending, ${status.failed_extractions} failed`],
    ],
    "dl.properties.panel",
  ),
];

const letterPath = (letter, more = "") => `dead-letters/${encodeURIComponent(letter.id)}${more}`;

/** A record that names no user has no outcome to read, but it does come back to the list. */
async function outcomeByReturn(isReturn) {
  for (let look = 0; look < LOOKS_FOR_A_RETURN; look++) {
    const again = (await api("GET", "dead-letters", EVERYONE)).items.find(isReturn);
    if (again) return { status: "rejected", reason: again.reason };
    await pause(500);
  }
  return { status: "unknown", reason: "It is published again. If it is rejected, it comes back to this list." };
}

function letterList() {
  let listed = [];
  const retries = [];
  const retry = async (letter) => {
    const earlier = new Set(listed.map(({ id }) => id));
    const isReturn = ({ id, payload }) => payload === letter.payload && !earlier.has(id);
    retries.push(isReturn);
    const receipt = await api("POST", letterPath(letter, "/retry"), EVERYONE);
    const { status, reason } = await (receipt.tickets.length ? outcomeOf(receipt) : outcomeByReturn(isReturn));
    const title =
      { rejected: "Rejected again", pending: "Published again, and waiting for a worker" }[status] ?? label(status);
    ui.toast(`${title}. ${reason ?? ""}`, ["rejected", "lost"].includes(status) ? "failed" : "done");
    await refreshAll();
  };
  const discard = (letter) => {
    const work = async () => {
      await api("DELETE", letterPath(letter), EVERYONE);
      ui.toast("Discarded.");
      refreshAll();
    };
    const warning = h("p.muted", "The record is deleted for good.");
    ui.question("Discard this dead letter?", work, ui.danger("Discard"), warning, h("pre.preview", letter.payload));
  };
  const card = (letter) =>
    h(
      "article.panel.stack",
      h(
        "div.row",
        h(
          "div.grow.roomy",
          h(
            "p",
            retries.some((isReturn) => isReturn(letter)) && [ui.badge("Rejected again", "bad"), " "],
            letter.reason,
          ),
          h("p.notes", dotted(moment(letter.at), letter.tenant, letter.user_id, letter.event_id)),
        ),
        h(
          "div.row.tight",
          ui.button("Retry", () => retry(letter), { "data-focus": `retry-${letter.id}` }),
          ui.button("Discard", () => discard(letter), { style: "plain.warn", "data-focus": letter.id }),
        ),
      ),
      h("details", h("summary.notes", "The record"), h("pre", letter.payload)),
    );
  const draw = ({ items }) =>
    (listed = items).length
      ? ui.list("ul.cards", items.map(card))
      : ui.empty("No dead letters", h("p", "A record that the worker rejects is kept here."));
  return paged((most) => gather("dead-letters", EVERYONE, most), draw, { first: 20, live: true });
}

export function pipelinePage() {
  const letters = letterList();
  let counted;
  const load = async () => {
    const status = await api("GET", "status");
    // Or the count would be ahead of the list under it.
    if (status.dead_letters !== (counted ?? status.dead_letters)) await letters.refresh();
    counted = status.dead_letters;
    return status;
  };
  return [
    ui.heading("Pipeline", "Whether accepted events are being stored, and those that could not be."),
    !session.identity.user_id && region(load, health, { live: true }),
    h("section.stack", h("h2", "Dead letters"), letters),
  ];
}
