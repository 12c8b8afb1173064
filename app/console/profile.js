// Who a user is now.

import { api } from "./api.js";
import { promptPanel } from "./block.js";
import { opener, stateBadges } from "./cards.js";
import { openMemory } from "./detail.js";
import { h } from "./dom.js";
import { day } from "./format.js";
import { paged } from "./regions.js";
import { empty, heading, list } from "./widgets.js";

const MOST_FACTS = 1000;

function groupOf(fact) {
  if (fact.type === "user_constraint") return "Constraints";
  if (![null, "user", fact.speaker].includes(fact.subject)) return "Other people";
  return fact.type === "user_preference" ? "Preferences" : "About the user";
}

const line = (fact) => [
  opener(fact, openMemory),
  h("div.row.notes", stateBadges(fact), day(fact.sources.at(-1)?.at ?? fact.valid_from)),
];

function draw({ facts, text, truncated }) {
  if (!facts.length)
    return empty("No profile yet", h("p", "It is made of constraints, profile facts and preferences."));
  const group = ([title, members]) => h("section.panel", h("h3", title), list("ul.facts", members.map(line)));
  return [
    h("div.split", h("div.stack", [...Map.groupBy(facts, groupOf)].map(group)), promptPanel("For a prompt", text)),
    truncated && h("p.muted", `These are the ${facts.length.toLocaleString()} facts that matter most.`),
  ];
}

export function profilePage({ user, project }) {
  const load = async (most) => {
    const profile = await api("GET", "profile", { user_id: user, project, limit: Math.min(most, MOST_FACTS) });
    return { ...profile, complete: !profile.truncated || most >= MOST_FACTS };
  };
  return [
    heading("Profile", "Who this is now, for a sidebar or the head of a prompt."),
    paged(load, draw, { first: 40 }),
  ];
}
