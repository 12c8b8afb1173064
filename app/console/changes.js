// The change feed, as a listener gets it.

import { api, memoryIfHeld, pause } from "./api.js";
import { opener, projectBadge } from "./cards.js";
import { openMemory } from "./detail.js";
import { fill, h } from "./dom.js";
import { count, label, moment } from "./format.js";
import { go } from "./router.js";
import { paged } from "./regions.js";
import { session } from "./session.js";
import * as ui from "./widgets.js";

const WAIT_SECONDS = 20;
const MOST_HELD = 10000;
const PAUSE_MILLISECONDS = { busy: 500, failed: 3000 };
const TONES = { created: "good", restored: "good", composed: "good", conflicted: "warn" };
const DELETIONS = ["deleted", "forgotten", "erased"];

function row({ change, memory }) {
  const gone = h("span.muted", change.memory_id ? "No longer held" : "All that was held about a user");
  const tone = DELETIONS.includes(change.action) ? "bad" : TONES[change.action];
  return [
    h("span.when", moment(change.at)),
    ui.badge(label(change.action), tone),
    memory ? opener(memory, openMemory) : gone,
    h(
      "div.row.tight.notes.when",
      change.kind && label(change.kind),
      projectBadge(change),
      change.agent_id && h("span", `via ${change.agent_id}`),
    ),
    change.user_id ?? h("span.muted", "Erased"),
  ];
}

/** Reads the feed from its start, and then waits on it, for as long as `state` is on the page. */
async function follow(query, state, received) {
  let cursor = null;
  let caughtUp = false;
  do {
    try {
      const page = await api("GET", "changes", { ...query, cursor, wait: caughtUp ? WAIT_SECONDS : 0 });
      cursor = page.cursor;
      caughtUp ||= !page.items.length;
      fill(
        state,
        caughtUp ? h("span.verdict", ui.badge("Live", "good")) : `Reading, up to ${moment(page.items.at(-1).at)}…`,
      );
      await received(page.items, caughtUp);
      if (caughtUp) await pause(PAUSE_MILLISECONDS.busy);
    } catch (error) {
      fill(state, ui.problem(error));
      if (!error.retryable) return;
      caughtUp = false;
      await pause(PAUSE_MILLISECONDS.failed);
    }
  } while (state.isConnected);
}

export function changesPage({ user, project, all }) {
  const everyone = Boolean(all) || !user;
  const held = new Map();
  const read = Promise.withResolvers();
  let dropped = 0;
  let stale = false;
  const load = async (most) => {
    await read.promise;
    stale = false;
    const newest = [...held.values()].slice(-most).reverse();
    // The feed holds no text, so each memory is read as it is now.
    const memories = new Map();
    for (const { user_id, memory_id } of newest) {
      if (user_id && memory_id && !memories.has(memory_id)) memories.set(memory_id, memoryIfHeld(user_id, memory_id));
    }
    const items = await Promise.all(
      newest.map(async (change) => ({ change, memory: await memories.get(change.memory_id) })),
    );
    return { items, complete: held.size <= most };
  };
  const draw = ({ items }) =>
    items.length
      ? [
          ui.tally(
            `${items.length.toLocaleString()} of ${count(held.size + dropped, "change")}, newest first, with each memory as it reads now`,
          ),
          ui.table(["When", "Change", "Memory", "Kind", "User"], items.map(row)),
        ]
      : ui.empty("No changes yet", h("p", "They appear here as they happen."));
  const list = paged(load, draw, { first: 25 });
  const received = async (items, caughtUp) => {
    // An item can come twice, with the same id.
    for (const item of items) if (!project || [null, project].includes(item.project)) held.set(item.id, item);
    for (const id of held.keys()) if (held.size > MOST_HELD) dropped += held.delete(id);
    stale ||= items.length > 0;
    if (!caughtUp) return;
    read.resolve();
    await list.loaded;
    if (stale) await list.refresh();
  };
  const state = h("div.notes", { role: "status" });
  follow({ user_id: everyone ? null : user }, state, received).then(read.resolve);
  const whom = [user && ["", `Only ${user}`], !session.identity.user_id && ["all", "All users"]].filter(Boolean);
  const choose = ({ target }) => go("changes", { all: target.value });
  return [
    ui.heading(
      "Changes",
      "What happened to which memory, as a listener to the change feed hears of it.",
      state,
      ui.select({ value: everyone ? "all" : "", "aria-label": "Users", onchange: choose }, whom),
    ),
    list,
  ];
}
