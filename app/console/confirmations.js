// Forget, erase, restore and undo: each shows what it would do before it can be done.

import { api, memoryPath } from "./api.js";
import { kindBadge, linked, projectBadge, wording } from "./cards.js";
import { h } from "./dom.js";
import { TIMES, dateField, onValidity, timeOf } from "./filters.js";
import { count, label } from "./format.js";
import { refreshAll, region } from "./regions.js";
import { draft, dropDrafts, session } from "./session.js";
import * as ui from "./widgets.js";

const LIST = new Intl.ListFormat("en");

function counted({ redacted_episode, ...counts }) {
  const taken = Object.entries(counts).filter(([, number]) => number > 0);
  const parts = taken.map(([what, number]) =>
    count(number, what === "working" ? "working value" : label(what).toLowerCase()),
  );
  return LIST.format(redacted_episode ? [...parts, `words from ${count(redacted_episode, "turn")}`] : parts);
}

const line = (memory, ...notes) => [
  h("p.clamped", { dir: "auto" }, wording(memory)),
  h("div.row.notes", kindBadge(memory), projectBadge(memory), notes),
];

const group = (title, memories) =>
  ui.section(
    title,
    memories.map((memory) => line(memory)),
  );

const firstOf = (shown, total) =>
  total > shown && h("p.muted", `The first ${shown.toLocaleString()} of ${total.toLocaleString()} are listed.`);

function removal({ counts, deleted, redacted, restored, mentions }) {
  if (!counted(counts)) return h("p.muted", "Nothing would be removed.");
  const memories = ["episode", "fact", "composite", "pattern"].reduce((sum, kind) => sum + (counts[kind] ?? 0), 0);
  return [
    h("p", h("b", `This removes ${counted(counts)}.`)),
    group("Deleted", deleted),
    firstOf(deleted.length, memories),
    group("Turns that lose words, as they will read", redacted),
    group("Current again", restored),
    group("Kept, though they seem to mention it", mentions),
  ];
}

function effectNotes({ before, after }) {
  if (!before || !after) return [h("b", before ? "Deleted" : "Made")];
  const rivals = linked(after, "conflicts_with").length - linked(before, "conflicts_with").length;
  return [
    before.status !== after.status && h("span", `${label(before.status)} → `, h("b", label(after.status))),
    rivals !== 0 && (rivals > 0 ? ui.badge("Will be in conflict", "bad") : ui.badge("A conflict ends", "good")),
    before.text !== after.text && h("del", before.text),
  ];
}

function effects({ items, total }) {
  if (!total) return h("p.muted", "No memory would change its status or its words.");
  const memory = (effect) => effect.after ?? effect.before;
  const several = new Set(items.map((effect) => memory(effect).user_id)).size > 1;
  const row = (effect) => line(memory(effect), several && h("span", memory(effect).user_id), effectNotes(effect));
  return [ui.section(count(total, "memory changes", "memories change"), items.map(row)), firstOf(items.length, total)];
}

/**
 * Asks, with a preview. `load` gives the request as `asked` and its dry run as `found`, and `act` gets both, so that
 * nothing is done but what is on screen. With `typed`, that text must be typed first.
 */
function ask({ title, purpose, fields, load, draw, agree, act, typed }) {
  let seen = null;
  let latest = 0;
  const proof = typed && ui.input({ oninput: () => allow() });
  const allow = () => (agree.disabled = !seen || Boolean(typed && proof.value !== typed));
  const outdate = () => {
    [seen, latest] = [null, latest + 1];
    allow();
    return latest;
  };
  const look = async () => {
    const turn = outdate();
    return { turn, ...(await load()) };
  };
  const show = (loaded) => {
    if (loaded.turn === latest) seen = loaded;
    allow();
    return draw(loaded.found);
  };
  const preview = region(look, show, { selector: "div.stack.preview" });
  preview.tabIndex = 0;
  if (fields) {
    const soon = ui.afterTyping(preview.refresh);
    fields.addEventListener("input", outdate);
    fields.addEventListener("input", soon);
    onValidity(fields, preview.refresh);
  }
  const confirmation = typed && ui.field(`Type ${typed} to confirm`, proof);
  ui.question(title, () => act(seen), agree, h("p.muted", purpose), fields, preview, confirmation).classList.add(
    "wide",
  );
}

/** What remains can be several sentences and a date, which are too much for a toast. */
function tellRemoved({ counts, remains, remains_until, mentions }) {
  const title = `Removed ${counted(counts) || "nothing"}.`;
  if (!mentions.length && !remains_until && remains.startsWith("Nothing")) return ui.toast(`${title} ${remains}`);
  const close = ui.button("Close", () => dialog.close());
  const body = h(
    "div.stack",
    h("h2", title),
    h("p", remains),
    mentions.length > 0 && h("div.preview", group("Kept", mentions)),
    h("div.row.end", close),
  );
  const dialog = ui.modal("question", "What remains", body);
}

export function askToForget({ id, user_id }, done) {
  const forget = (dry_run) => api("DELETE", memoryPath(id), { user_id, dry_run });
  ask({
    title: "Forget this memory?",
    purpose: "This cannot be undone.",
    load: async () => ({ found: await forget(true) }),
    draw: removal,
    agree: ui.danger("Forget"),
    act: async () => {
      const removed = await forget(false);
      draft(user_id, id).set(null);
      done();
      tellRemoved(removed);
    },
  });
}

export function askToErase(user_id, project) {
  const fields = h(
    "fieldset.filters",
    ui.field(
      "Project",
      ui.input({ name: "project", value: project, placeholder: "All", disabled: Boolean(session.identity.project) }),
    ),
    ui.field("Conversation", ui.input({ name: "session", placeholder: "All" })),
    dateField("Said before", "before"),
  );
  const load = async () => {
    const { project, session, before } = fields.elements;
    const asked = { user_id, project: project.value, session_id: session.value, before: timeOf(before, TIMES.start) };
    return { asked, found: await api("POST", "users/erase", { ...asked, dry_run: true }) };
  };
  ask({
    title: `Erase memories of ${user_id}?`,
    purpose: "All that is held about this user, or the part that you name. This cannot be undone.",
    fields,
    load,
    draw: removal,
    typed: user_id,
    agree: ui.danger("Erase"),
    act: async ({ asked }) => {
      const removed = await api("POST", "users/erase", asked);
      if (!asked.project && !asked.session_id && !asked.before) dropDrafts(user_id);
      refreshAll();
      tellRemoved(removed);
    },
  });
}

export function askToRestore({ id, user_id }, done) {
  ask({
    title: "Restore this memory?",
    purpose: "It becomes active again, and stays so until something newer is said.",
    load: async () => ({ found: await api("GET", memoryPath(id, "/restore/preview"), { user_id }) }),
    draw: effects,
    agree: ui.submit("Restore"),
    act: async () => {
      await api("POST", memoryPath(id, "/restore"), { user_id });
      ui.toast("Restored.");
      done();
    },
  });
}

export function askToUndo(path, { purged, withheld }) {
  const lost =
    purged + withheld > 0 ? ` It cannot bring back the ${purged + withheld} that the run deleted or cut.` : "";
  ask({
    title: "Undo this run?",
    purpose: `The undo holds until new evidence arrives.${lost}`,
    load: async () => ({ found: await api("GET", `${path}/undo/preview`) }),
    draw: effects,
    agree: ui.submit("Undo"),
    act: async () => {
      const { restored } = await api("POST", `${path}/undo`);
      ui.toast(`The run is undone: ${count(restored, "memory", "memories")} restored.`);
      refreshAll();
    },
  });
}
