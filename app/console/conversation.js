// The turns, and a way to add one.

import { api, gather } from "./api.js";
import { attachments } from "./attachments.js";
import { opener, speaker, stateBadges } from "./cards.js";
import { composer } from "./composer.js";
import { openMemory } from "./detail.js";
import { fill, h } from "./dom.js";
import { dotted, moment } from "./format.js";
import { outcomeBadge } from "./outcomes.js";
import { go, link } from "./router.js";
import { paged } from "./regions.js";
import { session } from "./session.js";
import * as ui from "./widgets.js";

function turn(memory) {
  const conversation = memory.session_id;
  const only =
    conversation &&
    h("a", { href: link("conversation", { conversation }), title: "Only this conversation" }, conversation);
  return h(
    "li.turn",
    { "data-role": memory.role ?? "user" },
    h(
      "div.row.notes",
      h("b", speaker(memory)),
      dotted(moment(memory.valid_from), memory.agent_id),
      only,
      stateBadges(memory),
    ),
    opener(memory, openMemory),
    attachments(memory),
  );
}

function eventFinder(user_id) {
  const result = h("p.muted", { role: "status" });
  const find = async ({ event }) => {
    const { status, reason, turn } = await api("GET", "events/explanation", { user_id, event_id: event.value });
    fill(result, !turn && [outcomeBadge(status), " ", reason]);
    if (turn) openMemory(turn);
  };
  const id = ui.input({ name: "event", placeholder: "Event id", "aria-label": "Event id", required: true });
  return [ui.form("row.options", find, id, h("button", "Explain")), result];
}

export function conversationPage(place) {
  const { user, project, conversation } = place;
  const where = conversation && JSON.stringify({ session_id: conversation });
  const query = { user_id: user, project, where, kinds: "episode", status: "any", newest_first: true };
  const turns = paged(
    (most) => gather("memories", query, most),
    ({ items }) =>
      items.length
        ? h("ol.turns", items.map(turn))
        : ui.empty("No turns yet", h("p", "Add a message, then open it to see what was made of it.")),
  );
  const [finder, found] = eventFinder(user);
  const title = conversation ? ["Turns of ", conversation] : "Turns";
  const all = conversation && h("a", { href: link("conversation") }, "All conversations");
  return [
    ui.heading(
      "Conversation",
      "A message added here goes the same way as an agent's. Open a turn to see what was made of it.",
    ),
    composer(place, () => turns.refresh()),
    h("section.stack", h("div.row", h("h2", title), all, h("span.grow"), finder), found, turns),
  ];
}

export function welcomePage(place) {
  const address = JSON.stringify(location.origin + location.pathname.slice(0, -1));
  const connection = [
    address,
    session.identity.key_id && "api_key=key",
    place.tenant && `tenant=${JSON.stringify(place.tenant)}`,
  ];
  const code = `import nightfold

with nightfold.connect(${connection.filter(Boolean).join(", ")}) as memory:
    memory.add("I'm allergic to peanuts.", user_id="emma")`;
  return [
    ui.heading("Nothing is remembered yet", "Add a first message, and see which facts come of it."),
    composer(place, ({ user_id }) => go("memories", { user: user_id, kinds: "all" })),
    h("section.stack", h("h2", "Or from your agent"), h("pre", code)),
  ];
}
