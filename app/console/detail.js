// One memory in full, and what can be done with it.

import { api, memoryPath } from "./api.js";
import { attachments } from "./attachments.js";
import { badges, wording } from "./cards.js";
import { fill, h, icon } from "./dom.js";
import { TYPES, count, moment } from "./format.js";
import { origins } from "./provenance.js";
import { here, note } from "./router.js";
import { askToForget, askToRestore } from "./confirmations.js";
import { refreshAll, region } from "./regions.js";
import { draft, session } from "./session.js";
import * as ui from "./widgets.js";

const details = (memory) =>
  h(
    "section",
    h("h3", "Details"),
    ui.properties([
      ["First said", moment(memory.valid_from)],
      ["Replaced", memory.valid_until && moment(memory.valid_until)],
      ["Expires", memory.expires_at && moment(memory.expires_at)],
      ["Stored", moment(memory.created_at)],
      ["Strength", `${Math.round(memory.strength * 100)}%`],
      ["Recalled", count(memory.access_count, "time")],
      ["About", [memory.subject, memory.attribute, memory.value].filter(Boolean).join(" › ")],
      ["User", memory.user_id],
      ["Project", memory.project],
      ["Conversation", memory.session_id],
      ["Agent", memory.agent_id],
      ["Key", memory.key],
      ["Metadata", Object.keys(memory.metadata).length > 0 && h("code", JSON.stringify(memory.metadata))],
      ["Event", memory.kind === "episode" && h("code", memory.event_ids.join())],
      ["Id", h("code", memory.id)],
    ]),
  );

function editor(memory, unsaved, done) {
  const save = async ({ text, type }) => {
    const typed = text.value;
    const edit = { text: typed === memory.text ? null : typed, type: type.value === memory.type ? null : type.value };
    if (edit.text || edit.type) await api("PATCH", memoryPath(memory.id), { user_id: memory.user_id }, edit);
    ui.toast("Saved.");
    // What was typed while it was being saved is the next edit.
    if (text.value === typed) unsaved.set(null);
    await done();
  };
  const cancel = () => {
    unsaved.set(null);
    return done();
  };
  const element = ui.form(
    "stack",
    save,
    ui.field("Text", h("textarea", { name: "text", value: memory.text, rows: 4, required: true })),
    ui.field("Type", ui.select({ name: "type", value: memory.type }, TYPES)),
    h("div.row", ui.submit("Save"), ui.button("Cancel", cancel)),
  );
  for (const control of element.elements) control.dataset.focus = "edit";
  return ui.drafted(element, unsaved);
}

function overview(memory, changed, close) {
  const unsaved = draft(memory.user_id, memory.id);
  if (unsaved.get()) return editor(memory, unsaved, changed);
  const beyondProject = ![null, memory.project].includes(session.identity.project);
  const barred =
    session.lacks("write") ?? (beyondProject ? "It holds in every project, and this key is bound to one" : null);
  const edit = () =>
    fill(element, editor(memory, unsaved, changed))
      .querySelector("textarea")
      .focus();
  const pin = async () => {
    await api("PATCH", memoryPath(memory.id), { user_id: memory.user_id }, { pinned: !memory.pinned });
    ui.toast(memory.pinned ? "Unpinned." : "Pinned.");
    await changed();
  };
  const restorable = memory.status !== "active" && ["fact", "episode"].includes(memory.kind);
  const element = h(
    "div.stack",
    h("p.statement", { dir: "auto" }, wording(memory)),
    attachments(memory),
    h(
      "div.row",
      memory.kind === "fact" && ui.button("Edit", edit, { barred, "data-focus": "edit" }),
      ui.button(memory.pinned ? "Unpin" : "Pin", pin, { barred, "data-focus": "pin" }),
      restorable && ui.button("Restore", () => askToRestore(memory, changed), { barred, "data-focus": "pin" }),
      ui.button("Forget", () => askToForget(memory, close), { barred, style: "plain.warn" }),
    ),
  );
  return element;
}

/** Opens a memory beside the page. Which one is part of the place, so that a link or a reload opens it too. */
export function openMemory({ id: first, user_id }) {
  let id = first;
  const closer = ui.button(icon("close"), () => dialog.close(), { style: "quiet", "aria-label": "Close" });
  const changed = () => Promise.all([content.refresh(), refreshAll()]);
  const forgotten = () => {
    dialog.close();
    refreshAll();
  };
  const show = async (other) => {
    id = other;
    closer.focus();
    await content.refresh();
  };
  const load = async () => {
    note({ open: id, of: user_id !== here().user && user_id });
    const memory = await api("GET", memoryPath(id), { user_id });
    return { memory, parts: await origins(memory, show) };
  };
  const draw = ({ memory, parts }) => [
    h("div.row", badges(memory)),
    overview(memory, changed, forgotten),
    parts,
    details(memory),
  ];
  const content = region(load, draw, { selector: "div.sheet-body" });
  const dialog = ui.modal("sheet", "Memory", closer, content);
  dialog.addEventListener("mousedown", (event) => {
    const outside = event.target === dialog && event.clientX < dialog.getBoundingClientRect().left;
    if (outside && !dialog.querySelector("form")) dialog.close();
  });
  dialog.addEventListener("close", () => {
    note({ open: null, of: null });
    // The list behind may have been drawn again, and the button that had the focus with it.
    const origin = document.querySelector(`main [data-focus="${CSS.escape(first)}"]`);
    (origin ?? document.querySelector("main")).focus({ preventScroll: true });
  });
}
