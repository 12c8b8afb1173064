// One memory in a list.

import { attachments } from "./attachments.js";
import { h } from "./dom.js";
import { count, day, dotted, duration, label } from "./format.js";
import { badge } from "./widgets.js";

export const speaker = (memory) => memory.speaker ?? label(memory.role ?? "user");

export const wording = (memory) => memory.text || "(no text)";

export const linked = (memory, type) => memory.links.filter((link) => link.type === type).map((link) => link.target);

export const kindBadge = (memory) =>
  memory.kind === "fact" ? badge(label(memory.type ?? "fact"), memory.type) : badge(label(memory.kind), memory.kind);

export const projectBadge = ({ project }) =>
  project && h("span.badge.project", { title: `In the project ${project}` }, project);

function expiry({ expires_at }) {
  const left = (new Date(expires_at) - Date.now()) / 1000;
  return expires_at && badge(left > 0 ? `Expires in ${duration(left)}` : "Expired", "warn");
}

export const stateBadges = (memory) => [
  projectBadge(memory),
  memory.status !== "active" && badge(label(memory.status), "faded"),
  (memory.outdated || linked(memory, "outdated_by").length > 0) && badge("Outdated", "faded"),
  memory.pinned && badge("Pinned", "warn"),
  linked(memory, "conflicts_with").length > 0 && badge("In conflict", "bad"),
  expiry(memory),
];

export const badges = (memory) => [kindBadge(memory), stateBadges(memory)];

// Scripts without spaces have no word's end to look for.
const LETTER = String.raw`[[\p{L}\p{N}]--[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}]]`;
const EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;

function marked(text, words = []) {
  if (!words.length) return text;
  const literal = (word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  const any = words.toSorted((a, b) => b.length - a.length).map(literal);
  const pieces = text.split(new RegExp(`${EDGE}(${any.join("|")})${EDGE}`, "v"));
  return pieces.map((piece, place) => (place % 2 ? h("mark", piece) : piece));
}

/** The memory's text, as the button that opens it. */
export const opener = (memory, open) =>
  h("button.opener", { type: "button", dir: "auto", "data-focus": memory.id, onclick: () => open(memory) }, [
    h("span", marked(wording(memory), memory.matched)),
  ]);

export function card(memory, open, aside = null) {
  const notes = dotted(
    memory.kind === "episode" && speaker(memory),
    day(memory.valid_from),
    memory.agent_id && `via ${memory.agent_id}`,
    memory.sources.length > 1 && `said ${count(memory.sources.length, "time")}`,
    memory.access_count > 0 && `recalled ${count(memory.access_count, "time")}`,
  );
  return h(
    "article.card",
    h("div.card-body", opener(memory, open), attachments(memory), h("div.row.notes", badges(memory), notes)),
    aside,
  );
}
