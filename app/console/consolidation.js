// Preview, run and undo consolidations.

import { api, gather, pause } from "./api.js";
import { openMemory } from "./detail.js";
import { h } from "./dom.js";
import { TIMES, dateField, timeOf } from "./filters.js";
import { count, day, dotted, label, moment } from "./format.js";
import { here, note } from "./router.js";
import { askToUndo } from "./confirmations.js";
import { paged, region } from "./regions.js";
import { session } from "./session.js";
import * as ui from "./widgets.js";

const COUNTS = "added reworded withdrawn withheld merged superseded composed decayed archived purged restored".split(
  " ",
);
const MOST_CHANGES = 1000;
const POLL_MILLISECONDS = 400;

const runPath = (id) => `consolidations/${encodeURIComponent(id)}`;

const counts = (report) => COUNTS.filter((name) => report[name]).map((name) => [name, report[name].toLocaleString()]);

function whose({ user_id, scopes, pending }) {
  if (user_id) return user_id;
  return scopes === 1 && !pending ? "An erased user" : count(scopes + pending, "user");
}

const asOf = (report) => day(report.now ?? report.at);

function changeRow(change) {
  const open = () => openMemory({ id: change.memory_id, user_id: change.user_id });
  const text = change.text ? ui.button(h("span", change.text), open, { style: "link" }) : h("span.muted", "Not stored");
  const target = change.target_text && h("p.muted", `→ ${change.target_text}`);
  const what = h("div.row.tight", ui.badge(label(change.action)), change.kind && h("span.notes", label(change.kind)));
  return [what, change.user_id, [text, target], h("span.muted", change.reason.replace(change.target_id, "the other"))];
}

function reportPanel(report) {
  if (!report) return null;
  const title = report.dry_run ? "Preview: nothing has changed" : report.rebuild ? "Rebuild" : "Run";
  const waiting = report.pending > 0 && `waiting for ${count(report.pending, "user")}…`;
  return h(
    "section.panel.stack",
    { "aria-label": "Report" },
    h(
      "div.row",
      h("h2", title),
      h("span.muted", dotted(whose(report), `as of ${asOf(report)}`, waiting)),
      report.undone && ui.badge("Undone", "faded"),
    ),
    counts(report).length
      ? ui.tiles(
          counts(report).map(([name, number]) => [label(name), number]),
          "dl.tiles.small",
        )
      : !waiting && h("p.muted", "Nothing to change."),
    report.changes.length > 0 && ui.table(["Change", "User", "Memory", "Why"], report.changes.map(changeRow)),
    report.changes.length === MOST_CHANGES && h("p.muted", "The first 1,000 changes are listed. The counts cover all."),
  );
}

function runRow(report, show) {
  const summary = counts(report).map(([name, number]) => `${number} ${name}`);
  const undo = () => askToUndo(runPath(report.run_id), report);
  return [
    h("span.when", moment(report.at)),
    whose(report),
    h(report.now ? "b.when" : "span.when", asOf(report)),
    [report.rebuild && "Rebuild: ", report.pending ? "Running…" : summary.join(", ") || h("span.muted", "No changes")],
    h(
      "div.row.end.tight",
      report.undone && ui.badge("Undone", "faded"),
      !report.undone &&
        summary.length > 0 &&
        ui.button("Undo", undo, { barred: session.lacks("admin"), "data-focus": report.run_id }),
      ui.button("Show", () => show(report), { "data-focus": `show-${report.run_id}` }),
    ),
  ];
}

export function consolidationPage({ user, whom, now }) {
  const scopes = [user && ["user", `Only ${user}`], !session.identity.user_id && ["all", "All users"]].filter(Boolean);
  const chosen = scopes.find(([name]) => name === whom) ?? scopes[0];
  let preview = null;
  let running = false;
  const report = region(
    async () => {
      const found = here().run ? await api("GET", runPath(here().run)) : preview;
      if (found?.pending) pause(POLL_MILLISECONDS).then(() => report.isConnected && report.refresh());
      else if (running) runs.refresh();
      running = found?.pending > 0;
      return found;
    },
    reportPanel,
    { selector: "div.steady" },
  );
  const show = async (shown) => {
    if (!report.isConnected) return;
    preview = shown.dry_run ? shown : null;
    note({ run: !preview && shown.run_id });
    scrollTo(0, 0);
    await Promise.all([report.refresh(), runs.refresh()]);
  };
  const start = (dry_run) => async () => {
    const { whom, now } = controls.elements;
    const request = { user_id: whom.value === "user" ? user : null, now: timeOf(now, TIMES.noon), dry_run };
    await show(await api("POST", "consolidations", {}, request));
  };
  const barred = session.lacks("admin");
  const controls = ui.form(
    "filters",
    start(true),
    ui.field("Users", ui.select({ name: "whom", value: chosen[0] }, scopes)),
    dateField("As if today were", "now", now),
    h(
      "div.row",
      ui.button("Preview", start(true), { barred }),
      ui.button("Run", start(false), { barred, style: "primary" }),
    ),
  );
  controls.addEventListener("change", () => note(ui.valuesOf(controls)));
  const runs = paged(
    (most) => gather("consolidations", {}, most),
    ({ items }) =>
      items.length
        ? ui.table(
            ["When", "Users", "As of", "Changes", "Actions"],
            items.map((run) => runRow(run, show)),
          )
        : ui.empty("No runs yet", h("p", "Preview one above, or start the scheduled consolidator.")),
    { first: 20 },
  );
  return [
    ui.heading(
      "Consolidation",
      "Folds duplicates, finds patterns and archives what has gone cold. A run can be undone.",
    ),
    controls,
    report,
    h("section.stack", h("h2", "Runs"), runs),
  ];
}
