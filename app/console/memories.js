// All of one user's memories, and what can be done with the user as a whole.

import { api, gather, request } from "./api.js";
import { mediaPicker, upload } from "./attachments.js";
import { card } from "./cards.js";
import { openMemory } from "./detail.js";
import { h } from "./dom.js";
import { conditions, narrowing, onChange, typeAndDates } from "./filters.js";
import { TYPES, count, label } from "./format.js";
import { link, note } from "./router.js";
import { askToErase } from "./confirmations.js";
import { paged, refreshAll } from "./regions.js";
import { draft, session } from "./session.js";
import * as ui from "./widgets.js";

const KINDS = { knowledge: ["fact", "pattern", "composite"], episode: ["episode"], all: null };
const KIND_NAMES = [
  ["knowledge", "Facts and patterns"],
  ["episode", "Turns"],
  ["all", "Everything"],
];
const STATUSES = ["active", "superseded", "merged", "archived", "withdrawn", "any"].map((name) => [name, label(name)]);
const UNITS = [
  [86400, "days"],
  [3600, "hours"],
  [60, "minutes"],
];

export const projectField = (value) =>
  ui.field(
    "Project",
    ui.input({ name: "project", value, placeholder: "None", disabled: Boolean(session.identity.project) }),
  );

function askToRemember(user_id, project) {
  const picker = mediaPicker();
  const { tenant } = session.identity;
  const unsaved = draft(user_id, "remember");
  const save = async ({ text, type, project, ttl, unit, pinned }) => {
    const fact = { user_id, text: text.value, type: type.value || null, project: project.value || null };
    const keeping = { pinned: pinned.checked, ttl: ttl.value ? ttl.value * unit.value : null };
    // The dialog closes on success, and would take along whatever was typed meanwhile.
    text.readOnly = true;
    try {
      const attachments = await upload({ tenant, user_id }, picker.files);
      await api("POST", "memories", { tenant }, { ...fact, ...keeping, attachments });
    } finally {
      text.readOnly = false;
    }
    unsaved.set(null);
    ui.toast("Remembered.");
    refreshAll();
  };
  const dialog = ui.question(
    "Remember a fact",
    save,
    ui.submit("Remember"),
    ui.field("Text", h("textarea", { name: "text", rows: 3, required: true })),
    h(
      "div.pairs",
      ui.field("Type", ui.select({ name: "type" }, [["", "Read it from the text"], ...TYPES])),
      projectField(project),
      ui.field("Expires after", ui.input({ type: "number", name: "ttl", min: 1, placeholder: "Never" })),
      ui.select({ name: "unit", "aria-label": "Unit" }, UNITS),
    ),
    h("div.row", picker.element, ui.checkbox("Pinned", { name: "pinned" })),
  );
  ui.drafted(dialog.querySelector("form"), unsaved);
  dialog.addEventListener("close", () => dialog.returnValue === "cancelled" && unsaved.set(null));
}

async function download(user) {
  const file = await (await request("GET", "v1/users/export", { user_id: user })).blob();
  const href = URL.createObjectURL(file);
  h("a", { href, download: `nightfold-${user}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function listing({ items, complete }) {
  if (!items.length) {
    const start = h("a", { href: link("conversation") }, "add a message");
    return ui.empty("No memories here", h("p", "Change the filters, or ", start, "."));
  }
  const extent = count(items.length, "memory", "memories");
  return [
    ui.tally(complete ? `${extent}, newest first` : `The newest ${extent}`),
    ui.list(
      "ul.cards",
      items.map((memory) => card(memory, openMemory)),
    ),
  ];
}

export function memoriesPage(place) {
  const { user, project, kinds = "knowledge", status = "active" } = place;
  const again = () => list.restart();
  const filter = conditions(place.where);
  const text = { type: "search", name: "text", value: place.text, className: "grow", oninput: ui.afterTyping(again) };
  const controls = ui.form(
    "stack",
    again,
    h(
      "div.filters",
      ui.field("Kind", ui.select({ name: "kinds", value: kinds }, KIND_NAMES)),
      ui.field("Status", ui.select({ name: "status", value: status }, STATUSES)),
      typeAndDates(place),
    ),
    h(
      "div.row.options",
      ui.input({ ...text, placeholder: "Filter by text", "aria-label": "Filter by text" }),
      filter.add,
    ),
    filter.rows,
  );
  const load = async (most) => {
    const asked = ui.valuesOf(controls);
    note({ ...asked, where: filter.note() });
    const where = filter.where();
    const query = { user_id: user, project, kinds: KINDS[asked.kinds], status: asked.status, newest_first: true };
    const filters = { ...narrowing(controls.elements), where: where && JSON.stringify(where) };
    const words = asked.text.toLowerCase();
    const wanted = words ? (memory) => memory.text.toLowerCase().includes(words) : null;
    return gather("memories", { ...query, ...filters }, most, wanted);
  };
  const list = paged(load, listing, { first: 100 });
  const mayNotErase = session.identity.agent_id ? session.lacksWhole("admin") : session.lacks("admin");
  return [
    ui.heading(
      "Memories",
      "Open one for its sources and history, or to edit, pin or forget it.",
      ui.button("Export", () => download(user), { barred: session.lacksWhole("read") }),
      ui.button("Erase…", () => askToErase(user, project), { barred: mayNotErase, style: "plain.warn" }),
      ui.button("Remember", () => askToRemember(user, project), { barred: session.lacks("write"), style: "primary" }),
    ),
    onChange(controls, again),
    list,
  ];
}
