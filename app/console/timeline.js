// What replaced what, and what was folded into what.

import { gather } from "./api.js";
import { opener, projectBadge } from "./cards.js";
import { openMemory } from "./detail.js";
import { h } from "./dom.js";
import { byTime, day, label } from "./format.js";
import { paged } from "./regions.js";
import { badge, empty, heading, list } from "./widgets.js";

const SUCCESSIONS = ["superseded_by", "merged_into"];

/** Groups of facts that lead to the same last one, each newest first; the most recently changed group comes first. */
function lineages(facts) {
  const byId = new Map(facts.map((fact) => [fact.id, fact]));
  const successor = (fact) => byId.get(fact.links.find((link) => SUCCESSIONS.includes(link.type))?.target);
  const last = (fact) => {
    const seen = new Set([fact]);
    while (successor(fact) && !seen.has(successor(fact))) seen.add((fact = successor(fact)));
    return fact;
  };
  return [...Map.groupBy(facts, last)]
    .filter(([, members]) => members.length > 1)
    .map(([head, members]) => [
      head,
      ...members
        .filter((fact) => fact !== head)
        .sort(byTime)
        .reverse(),
    ])
    .sort((a, b) => byTime(b[0], a[0]));
}

function step(fact) {
  const current = fact.status === "active";
  const from = day(fact.valid_from);
  const span = current ? `since ${from}` : fact.valid_until ? `${from} to ${day(fact.valid_until)}` : from;
  const state = current ? badge("Current", "good") : badge(label(fact.status), "faded");
  return h(
    "li",
    { "data-status": fact.status },
    opener(fact, openMemory),
    h("div.row.notes", state, projectBadge(fact), span),
  );
}

function lineage(facts) {
  const topic = [facts[0].subject !== "user" && facts[0].subject, facts[0].attribute].filter(Boolean);
  return h("article.panel", h("h3", topic.map(label).join(" › ") || "Statement"), h("ol.steps", facts.map(step)));
}

function draw({ items, complete }) {
  const found = lineages(items);
  const hint = h("p", "When this user moves, changes jobs or corrects something, the old and the new fact show here.");
  return [
    !complete && h("p.muted", `Among the newest ${items.length.toLocaleString()} facts`),
    found.length ? list("ul.cards", found.map(lineage)) : empty("Nothing has been replaced", hint),
  ];
}

export function timelinePage({ user, project }) {
  const query = { user_id: user, project, kinds: "fact", status: "any", newest_first: true };
  return [
    heading("Timeline", "What replaced what, by when it was said. Nothing here is deleted."),
    paged((most) => gather("memories", query, most), draw, { first: 2000 }),
  ];
}
