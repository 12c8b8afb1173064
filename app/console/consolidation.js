// Preview, run and undo consolidations.

import { api, session } from "./api.js";
import { detailOpener } from "./detail.js";
import { fill, h } from "./dom.js";
import { count, label, moment } from "./format.js";
import { badge, button, empty, field, heading, region, select, table, toast } from "./widgets.js";

const COUNTS = ["added", "reworded", "withdrawn", "merged", "superseded", "composed", "decayed", "archived", "purged", "restored"];
const POLL_MILLISECONDS = 400;

const runPath = (report, more = "") => `consolidations/${encodeURIComponent(report.run_id)}${more}`;

const summary = (report) =>
  COUNTS.filter((name) => report[name])
    .map((name) => `${report[name].toLocaleString()} ${name}`)
    .join(", ") || "No changes";

function changeRow(change) {
  const open = () => detailOpener(() => {})({ id: change.memory_id, user_id: change.user_id });
  const text = change.text ? button(h("span", change.text), open, { style: "link" }) : h("span.muted", "Not stored");
  const target = change.target_text && h("p.muted", `→ ${change.target_text}`);
  const what = h("div.row.tight", badge(label(change.action)), change.kind && h("span.notes", label(change.kind)));
  return [what, change.user_id, [text, target], h("span.muted", change.reason)];
}

function reportPanel(title, report) {
  const tile = (name) => h("div.tile", h("dt", label(name)), h("dd", report[name].toLocaleString()));
  const state = report.pending ? `Waiting for ${count(report.pending, "user")}…` : count(report.scopes, "user");
  return h(
    "section.panel.stack",
    { "aria-label": "Report" },
    h("div.row", h("h2", title), h("span.muted", `${moment(report.at)} · ${state}`)),
    h("dl.tiles.small", COUNTS.map(tile)),
    report.changes.length > 0 && table(["Change", "User", "Memory", "Why"], report.changes.map(changeRow)),
  );
}

function runRow(report, show, undo) {
  const actions = h(
    "div.row.end",
    button("Show", async () => show("Run", await api("GET", runPath(report)))),
    report.undone ? badge("Undone", "faded") : button("Undo", () => undo(report), { needs: "admin" }),
  );
  return [moment(report.at), report.scopes.toLocaleString(), report.pending ? "Running…" : summary(report), actions];
}

export function consolidationPage({ user }) {
  const scopes = [user && ["user", `Only ${user}`], !session.identity.user_id && ["all", "All users"]].filter(Boolean);
  const whom = select({}, scopes);
  const date = h("input", { type: "date" });
  const shown = h("div", { "aria-live": "polite" });
  const show = (title, report) => {
    fill(shown, reportPanel(title, report));
    scrollTo(0, 0);
  };
  const start = (dry_run) => async () => {
    const request = { user_id: whom.value === "user" ? user : null, now: date.valueAsDate, dry_run };
    const title = dry_run ? "Preview: nothing has changed" : "Run";
    let report = await api("POST", "consolidations", {}, request);
    while (report.pending && shown.isConnected) {
      show(title, report);
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      report = await api("GET", runPath(report));
    }
    show(title, report);
    await runs.refresh();
  };
  const undo = async (report) => {
    show("Undone", await api("POST", runPath(report, "/undo")));
    toast("The run is undone.");
    await runs.refresh();
  };
  const runs = region(async () => {
    const { items } = await api("GET", "consolidations");
    if (!items.length) return empty("No runs yet", h("p", "Preview one above, or start the scheduled consolidator."));
    return table(
      ["When", "Users", "Changes", "Actions"],
      items.map((report) => runRow(report, show, undo)),
    );
  });
  return [
    heading("Consolidation", "Folds duplicates, finds patterns and archives what has gone cold. A run can be undone."),
    h(
      "div.row.bottom",
      field("Users", whom),
      field("As if today were", date),
      button("Preview", start(true), { needs: "admin" }),
      button("Run", start(false), { needs: "admin", style: "primary" }),
    ),
    shown,
    h("section.stack", h("h2", "Recent runs"), runs),
  ];
}
