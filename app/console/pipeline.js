// Lag, workers and dead letters.

import { api, session } from "./api.js";
import { h } from "./dom.js";
import { duration, moment } from "./format.js";
import { badge, button, empty, growing, heading, region, toast } from "./widgets.js";

const REFRESH_MILLISECONDS = 5000;
const EVERYONE = { all_tenants: true };

async function health() {
  const status = await api("GET", "status");
  const number = (value) => value?.toLocaleString() ?? "Unknown";
  const tiles = [
    ["Lag, in records", number(status.lag)],
    ["Oldest pending", status.oldest_pending_seconds ? duration(status.oldest_pending_seconds) : "None"],
    status.workers !== null && ["Workers", number(status.workers)],
    ["Dead letters", number(status.dead_letters)],
  ];
  const rows = [
    ["Log", status.log],
    ["Store", status.store],
    ["Model", status.embedding_model ?? "None yet"],
    ["Consolidated", status.last_consolidation ? moment(status.last_consolidation) : "Never"],
    ["LLM extractions", `${status.pending_extractions} pending, ${status.failed_extractions} failed`],
  ];
  return [
    h("div.row", status.healthy ? badge("Healthy", "good") : badge("Needs attention", "bad")),
    status.problems.map((text) => h("p.problem", text)),
    h(
      "dl.tiles",
      tiles.filter(Boolean).map(([name, value]) => h("div.tile", h("dt", name), h("dd", value))),
    ),
    h(
      "dl.properties.panel",
      rows.map(([name, value]) => [h("dt", name), h("dd", value)]),
    ),
  ];
}

function letterCard(letter, changed) {
  const retry = async () => {
    const receipt = await api("POST", `dead-letters/${encodeURIComponent(letter.id)}/retry`, EVERYONE);
    const [outcome] = (await api("POST", "events/outcomes", { wait: true }, receipt)).items;
    if (outcome?.status === "rejected") toast(`Rejected again: ${outcome.reason}`, "failed");
    else toast("Published again.");
    await changed();
  };
  const origin = [moment(letter.at), letter.tenant, letter.user_id, letter.event_id].filter(Boolean).join(" · ");
  return h(
    "article.panel.stack",
    h("div.row", h("div.grow", h("p", letter.reason), h("p.notes", origin)), button("Retry", retry)),
    h("details", h("summary", "The record"), h("pre", letter.payload)),
  );
}

export function pipelinePage() {
  const title = heading("Pipeline", "Whether accepted events are being stored, and those that could not be.");
  if (!session.may("admin")) return [title, empty("This page needs a key with admin rights")];
  const status = session.identity.user_id ? null : region(health, "div.stack.steady");
  const changed = () => Promise.all([letters.refresh(), status?.refresh()]);
  const letters = region(async () => {
    const { items, next_cursor } = await api("GET", "dead-letters", { ...EVERYONE, limit: 500 });
    if (!items.length) return empty("No dead letters", h("p", "A record that the worker rejects is kept here."));
    return [next_cursor && h("p.muted", "The newest 500."), growing(items, (letter) => letterCard(letter, changed))];
  }, "div.stack");
  const timer = setInterval(() => {
    if (!status?.isConnected) clearInterval(timer);
    else if (!document.hidden && status.ariaBusy !== "true") status.refresh();
  }, REFRESH_MILLISECONDS);
  return [title, status, h("section.stack", h("h2", "Dead letters"), letters)];
}
