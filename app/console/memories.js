// All of one user's memories, and what can be done with the user as a whole.

import { api, gather, request } from "./api.js";
import { mediaPicker, upload } from "./attachments.js";
import { card } from "./cards.js";
import { detailOpener, removalSummary } from "./detail.js";
import { fill, h } from "./dom.js";
import { TYPES, byTime, count, label } from "./format.js";
import { go, link, note } from "./place.js";
import * as ui from "./widgets.js";

export const MOST_LISTED = 10000;
const KINDS = { knowledge: ["fact", "pattern", "composite"], episode: ["episode"], all: null };
const KIND_NAMES = [
  ["knowledge", "Facts and patterns"],
  ["episode", "Turns"],
  ["all", "Everything"],
];
const STATUSES = ["active", "superseded", "merged", "archived", "withdrawn", "any"].map((status) => [status, label(status)]);

function rememberDialog(user, changed) {
  const picker = mediaPicker();
  const save = async ({ text, type, pinned }) => {
    const fact = { user_id: user, text: text.value, type: type.value || null, pinned: pinned.checked };
    await api("POST", "memories", {}, { ...fact, attachments: await upload(user, picker.files) });
    dialog.close();
    ui.toast("Remembered.");
    await changed();
  };
  const dialog = ui.modal(
    "question",
    "Remember a fact",
    ui.form(
      "stack",
      save,
      h("h2", "Remember a fact"),
      ui.field("Text", h("textarea", { name: "text", rows: 3, required: true })),
      ui.field("Type", ui.select({ name: "type" }, [["", "Read it from the text"], ...TYPES])),
      h("div.row", picker.element, ui.checkbox("Pinned", { name: "pinned" })),
      h(
        "div.row.end",
        ui.button("Cancel", () => dialog.close()),
        ui.submit("Remember"),
      ),
    ),
  );
}

async function download(user) {
  const file = await (await request("GET", "v1/users/export", { user_id: user })).blob();
  const href = URL.createObjectURL(file);
  h("a", { href, download: `nightfold-${user}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

async function erase(user) {
  const consequence = "Every memory, turn and attachment of this user is deleted. This cannot be undone.";
  if (!(await ui.confirmed("Erase this user?", consequence, "Erase", user))) return;
  ui.toast(removalSummary(await api("POST", "users/erase", { user_id: user })));
  go("memories", { user: null });
}

function listing({ items, complete }, filter, open) {
  const element = h("div.stack");
  const draw = () => {
    const wanted = filter.value.toLowerCase();
    const shown = items.filter((memory) => memory.text.toLowerCase().includes(wanted));
    const extent = complete
      ? "newest first"
      : `among the oldest ${items.length.toLocaleString()}; search finds the rest`;
    const start = h("a", { href: link("conversation") }, "add a message");
    if (!shown.length)
      return fill(element, ui.empty("No memories here", h("p", "Change the filters, or ", start, ".")));
    return fill(
      element,
      h("p.muted", { role: "status" }, `${count(shown.length, "memory", "memories")}, ${extent}`),
      ui.growing(shown, (memory) => card(memory, open)),
    );
  };
  items.sort(byTime).reverse();
  filter.oninput = draw;
  return draw();
}

export function memoriesPage({ user, kinds = "knowledge", status = "active" }) {
  const again = () => list.refresh();
  const kindChoice = ui.select({ value: kinds, "aria-label": "Kind", onchange: again }, KIND_NAMES);
  const statusChoice = ui.select({ value: status, "aria-label": "Status", onchange: again }, STATUSES);
  const filter = h("input.grow", { type: "search", placeholder: "Filter by text", "aria-label": "Filter by text" });
  const list = ui.region(async () => {
    note({ kinds: kindChoice.value, status: statusChoice.value });
    const query = { user_id: user, kinds: KINDS[kindChoice.value], status: statusChoice.value };
    return listing(await gather("memories", query, MOST_LISTED), filter, detailOpener(again));
  });
  return [
    ui.heading(
      "Memories",
      "Open one for its sources and history, or to edit, pin or forget it.",
      ui.button("Export", () => download(user)),
      ui.button("Erase user", () => erase(user), { needs: "admin", style: "plain.warn" }),
      ui.button("Remember", () => rememberDialog(user, again), { needs: "write", style: "primary" }),
    ),
    h("div.row", kindChoice, statusChoice, filter),
    list,
  ];
}
