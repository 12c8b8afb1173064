// Where a memory came from, what was made of it, and what has happened to it.

import { api, memoryIfHeld, memoryPath } from "./api.js";
import { kindBadge, speaker, wording } from "./cards.js";
import { h } from "./dom.js";
import { TYPES, dotted, label, moment } from "./format.js";
import { badge, button, section } from "./widgets.js";

const MOST_RELATED = 20;
const MEMORY_ID = /\b([0-9a-f]{32})\b/;

const outOf = (total) => (total > MOST_RELATED ? `, ${MOST_RELATED} of ${total.toLocaleString()}` : "");

/** A reason in the console's words: the id of a memory becomes a link to it. */
function readable(reason, show) {
  const named = TYPES.reduce((text, [type]) => text.replace(` ${type},`, " fact,"), reason);
  const link = (id) => button("another memory", () => show(id), { style: "link.inline" });
  return named
    .replace(" the later statement ", " ")
    .split(MEMORY_ID)
    .map((piece, place) => (place % 2 ? link(piece) : piece));
}

/** The turn, with the words that the fact was taken from marked. Spans count code points. */
function quoted(turn, span) {
  const letters = [...turn.text];
  const [start, end] = span ?? [0, 0];
  const cut = (from, to) => letters.slice(from, to).join("");
  const before = start > 200 ? `…${cut(start - 200, start)}` : cut(0, start);
  const after = letters.length > end + 200 ? `${cut(end, end + 200)}…` : cut(end);
  return h("blockquote", { dir: "auto" }, before, end > start && h("mark", cut(start, end)), after);
}

async function sources(memory, show) {
  const describe = async ({ at, event_id, span }) => {
    const [turn] = event_id ? (await api("GET", "memories", { user_id: memory.user_id, event_id })).items : [];
    if (!turn) return h("p.muted", dotted(moment(at), event_id ? "The turn is not held" : "Remembered directly"));
    const origin = dotted(moment(at), speaker(turn), turn.session_id && `conversation ${turn.session_id}`);
    const open = button("Explain the turn", () => show(turn.id), { style: "link.inline" });
    return [h("p.muted", origin, " · ", open), quoted(turn, span)];
  };
  const described = await Promise.all(memory.sources.slice(-MOST_RELATED).map(describe));
  return section(`Sources${outOf(memory.sources.length)}`, described);
}

async function clauses({ user_id, event_ids: [event_id] }, show) {
  if (!event_id) return null;
  const found = await api("GET", "events/explanation", { user_id, event_id });
  const describe = ({ text, reason, fact }) => [
    h("blockquote", { dir: "auto" }, fact ? button(text, () => show(fact.id), { style: "link" }) : text),
    h("p.muted", fact ? kindBadge(fact) : badge("No fact", "faded"), " ", readable(reason, show)),
  ];
  return section(
    "What was made of it",
    found.clauses.length ? found.clauses.map(describe) : [found.reason].filter(Boolean),
  );
}

async function related(memory, show) {
  const links = [...memory.links, ...memory.evidence.map((target) => ({ type: "made_from", target }))];
  const describe = async ({ type, target }) => {
    const other = await memoryIfHeld(memory.user_id, target);
    return (
      other && [h("p.muted", label(type)), button(h("span", wording(other)), () => show(other.id), { style: "link" })]
    );
  };
  const described = await Promise.all(links.slice(0, MOST_RELATED).map(describe));
  return section(`Related${outOf(links.length)}`, described.filter(Boolean));
}

async function history(memory, show) {
  const { items } = await api("GET", memoryPath(memory.id, "/history"), { user_id: memory.user_id });
  // Only these name a memory. Others may name an event, whose id can look the same.
  const reason = (entry) =>
    ["merged", "superseded", "conflicted", "reinforced"].includes(entry.action)
      ? readable(entry.reason, show)
      : entry.reason;
  const describe = (entry) => [
    h(
      "p",
      h("strong", label(entry.action)),
      " ",
      h("span.muted", { title: `Caused by ${entry.by}` }, dotted(moment(entry.at), entry.actor && `by ${entry.actor}`)),
    ),
    h("p.muted", reason(entry)),
    entry.previous_text && h("p", h("del", entry.previous_text)),
  ];
  return section("History", items.reverse().map(describe), "ol.steps");
}

/** `show` turns to another memory of the same user. */
export const origins = (memory, show) =>
  Promise.all([memory.kind === "episode" ? clauses : sources, related, history].map((part) => part(memory, show)));
