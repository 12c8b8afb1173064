// One memory in a list.

import { attachments } from "./attachments.js";
import { h } from "./dom.js";
import { count, day, label } from "./format.js";
import { badge } from "./widgets.js";

export const speaker = (memory) => memory.speaker ?? label(memory.role ?? "user");

export const wording = (memory) => memory.text || "(no text)";

export const badges = (memory) => [
  memory.kind === "fact" ? badge(label(memory.type ?? "fact"), memory.type) : badge(label(memory.kind), memory.kind),
  memory.status !== "active" && badge(label(memory.status), "faded"),
  memory.outdated && badge("Outdated", "faded"),
  memory.pinned && badge("Pinned", "pinned"),
  memory.links.some((link) => link.type === "conflicts_with") && badge("In conflict", "bad"),
];

/** The memory's text, as the button that opens it. */
export const opener = (memory, open) =>
  h("button.opener", { type: "button", dir: "auto", "data-focus": memory.id, onclick: () => open(memory) }, [
    h("span", wording(memory)),
  ]);

export function card(memory, open, aside = null) {
  const notes = [
    memory.kind === "episode" && speaker(memory),
    day(memory.valid_from),
    memory.sources.length > 1 && `said ${count(memory.sources.length, "time")}`,
    memory.access_count > 0 && `recalled ${count(memory.access_count, "time")}`,
  ];
  return h(
    "article.card",
    h(
      "div.card-body",
      opener(memory, open),
      attachments(memory),
      h("div.row.notes", badges(memory), notes.filter(Boolean).join(" · ")),
    ),
    aside,
  );
}
