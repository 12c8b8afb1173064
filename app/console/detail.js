// One memory in full: where it came from, what happened to it, and what can be done with it.

import { api, memoryPath } from "./api.js";
import { attachments } from "./attachments.js";
import { badges, speaker, wording } from "./cards.js";
import { fill, h, icon } from "./dom.js";
import { TYPES, count, label, moment } from "./format.js";
import { button, confirmed, field, form, modal, region, select, submit, toast } from "./widgets.js";

const MOST_RELATED = 20;

const section = (title, items, list = "ul.lines") =>
  items.length > 0 &&
  h(
    "section",
    h("h3", title),
    h(
      list,
      items.map((item) => h("li", item)),
    ),
  );

const unlessGone = (error) => {
  if (error.code !== "not_found") throw error;
  return null;
};

/** The turn, with the words that the fact was taken from marked. Spans count code points. */
function quoted(turn, span) {
  const letters = [...turn.text];
  const [start, end] = span ?? [0, 0];
  const cut = (from, to) => letters.slice(from, to).join("");
  const before = start > 200 ? `…${cut(start - 200, start)}` : cut(0, start);
  const after = letters.length > end + 200 ? `${cut(end, end + 200)}…` : cut(end);
  return h("blockquote", { dir: "auto" }, before, end > start && h("mark", cut(start, end)), after);
}

async function sources(memory) {
  const describe = async ({ at, event_id, span }) => {
    const [turn] = event_id ? (await api("GET", "memories", { user_id: memory.user_id, event_id })).items : [];
    if (!turn)
      return h("p.muted", `${moment(at)} · ${event_id ? "The turn is no longer held" : "Remembered directly"}`);
    const origin = [moment(at), speaker(turn), turn.session_id && `conversation ${turn.session_id}`];
    return [h("p.muted", origin.filter(Boolean).join(" · ")), quoted(turn, span)];
  };
  return section("Sources", await Promise.all(memory.sources.slice(-MOST_RELATED).map(describe)));
}

async function related(memory, show) {
  const links = [...memory.links, ...memory.evidence.map((target) => ({ type: "made_from", target }))];
  const describe = async ({ type, target }) => {
    const other = await api("GET", memoryPath(target), { user_id: memory.user_id }).catch(unlessGone);
    return (
      other && [h("p.muted", label(type)), button(h("span", wording(other)), () => show(other.id), { style: "link" })]
    );
  };
  return section("Related", (await Promise.all(links.slice(0, MOST_RELATED).map(describe))).filter(Boolean));
}

async function history(memory) {
  const { items } = await api("GET", memoryPath(memory.id, "/history"), { user_id: memory.user_id });
  const describe = (entry) => [
    h("p", h("strong", label(entry.action)), " ", h("span.muted", { title: `By ${entry.by}` }, moment(entry.at))),
    h("p.muted", entry.reason),
    entry.previous_text && h("p", h("del", entry.previous_text)),
  ];
  return section("History", items.reverse().map(describe), "ol.steps");
}

function properties(memory) {
  const rows = [
    ["First said", moment(memory.valid_from)],
    ["Replaced", memory.valid_until && moment(memory.valid_until)],
    ["Stored", moment(memory.created_at)],
    ["Strength", `${Math.round(memory.strength * 100)}%`],
    ["Recalled", count(memory.access_count, "time")],
    ["About", [memory.subject, memory.attribute, memory.value].filter(Boolean).join(" › ")],
    ["Conversation", memory.session_id],
    ["Agent", memory.agent_id],
    ["Key", memory.key],
    ["Metadata", Object.keys(memory.metadata).length > 0 && h("code", JSON.stringify(memory.metadata))],
    ["Id", h("code", memory.id)],
  ];
  const pairs = rows.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]);
  return h("section", h("h3", "Details"), h("dl.properties", pairs));
}

function editor(memory, save, cancel) {
  const changes = ({ text, type }) => ({
    text: text.value === memory.text ? null : text.value,
    type: type?.value === memory.type ? null : type?.value,
  });
  return form(
    "stack",
    (controls) => save(changes(controls)),
    field("Text", h("textarea", { name: "text", value: memory.text, rows: 4, required: true })),
    field("Type", select({ name: "type", value: memory.type }, TYPES)),
    h("div.row", submit("Save"), button("Cancel", cancel)),
  );
}

export function removalSummary({ counts, remains }) {
  const taken = Object.entries(counts).filter(([, number]) => number > 0);
  const parts = taken.map(([what, number]) => count(number, label(what).toLowerCase()));
  return `Removed ${parts.join(", ") || "nothing"}. ${remains}`;
}

function overview(memory, { changed, redraw, close }) {
  const scope = { user_id: memory.user_id };
  const change = (method, more, body, done) => async () => {
    await api(method, memoryPath(memory.id, more), scope, body);
    toast(done);
    await Promise.all([redraw(), changed()]);
  };
  const edit = () => {
    fill(
      element,
      editor(memory, (body) => change("PATCH", "", body, "Saved.")(), redraw),
    );
    for (const control of element.querySelectorAll("textarea, select, button")) control.dataset.focus = "edit";
    element.querySelector("textarea").focus();
  };
  const forget = async () => {
    const consequence = "It is deleted with its merged copies and its words in the source turn. This cannot be undone.";
    if (!(await confirmed("Forget this memory?", consequence, "Forget"))) return;
    toast(removalSummary(await api("DELETE", memoryPath(memory.id), scope)));
    close();
    await changed();
  };
  const pin = change("PATCH", "", { pinned: !memory.pinned }, memory.pinned ? "Unpinned." : "Pinned.");
  const restore = change("POST", "/restore", undefined, "Restored.");
  const element = h(
    "div.stack",
    h("p.statement", { dir: "auto" }, wording(memory)),
    attachments(memory),
    h(
      "div.row",
      memory.kind === "fact" && button("Edit", edit, { needs: "write", "data-focus": "edit" }),
      button(memory.pinned ? "Unpin" : "Pin", pin, { needs: "write", "data-focus": "pin" }),
      memory.status !== "active" && button("Restore", restore, { needs: "write", "data-focus": "pin" }),
      button("Forget", forget, { needs: "write", style: "plain.warn" }),
    ),
  );
  return element;
}

/** Gives the function that opens a memory. `changed` draws the page behind it again. */
export const detailOpener = (changed) => (first) => {
  let id = first.id;
  const close = () => dialog.close();
  const closer = button(icon("close"), close, { style: "quiet", "aria-label": "Close" });
  const show = async (other) => {
    id = other;
    closer.focus();
    await content.refresh();
  };
  const content = region(async () => {
    const memory = await api("GET", memoryPath(id), { user_id: first.user_id });
    return [
      h("div.row", badges(memory)),
      overview(memory, { changed, close, redraw: () => content.refresh() }),
      await Promise.all([sources(memory), related(memory, show), history(memory)]),
      properties(memory),
    ];
  }, "div.sheet-body");
  const dialog = modal("sheet", "Memory", closer, content);
  // The list behind may have been drawn again, and the button that had the focus with it.
  dialog.addEventListener("close", () => {
    const origin = document.querySelector(`main [data-focus="${CSS.escape(first.id)}"]`);
    (origin ?? document.querySelector("main")).focus();
  });
};
