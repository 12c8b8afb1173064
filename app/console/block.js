// The block that an agent would get for a message, and why each candidate is in it or not.

import { api } from "./api.js";
import { opener } from "./cards.js";
import { openMemory } from "./detail.js";
import { h } from "./dom.js";
import { conditions, onChange } from "./filters.js";
import { note } from "./router.js";
import { region } from "./regions.js";
import { queryBar } from "./search.js";
import * as ui from "./widgets.js";

const SECTIONS = { constraints: "Constraint", memories: "Memory", working: "Working value", turns: "Last turn" };

export const promptPanel = (title, text, ...notes) =>
  h(
    "section.panel.stack.prompt",
    { "aria-label": title },
    h("div.row", h("h2.grow", title), notes, text && ui.copyButton(text)),
    text ? h("pre", text) : h("p.muted", "It is empty: nothing that is remembered bears on this."),
  );

function candidates(title, items, user_id) {
  const row = ({ section, memory_id, text, score, reason }) =>
    h(
      "article.card",
      h(
        "div.card-body",
        memory_id ? opener({ id: memory_id, user_id, text }, openMemory) : h("p", { dir: "auto" }, text),
        h("p.notes", ui.badge(SECTIONS[section] ?? section, section === "constraints" ? "bad" : "plain"), " ", reason),
      ),
      score !== null && h("b.figure", { title: "Score" }, score.toFixed(2)),
    );
  return (
    items.length > 0 &&
    h(
      "section.stack",
      { "aria-label": title },
      h("h2", title, h("span.count", String(items.length))),
      ui.list("ul.cards", items.map(row)),
    )
  );
}

export function blockPage({ user, project, q, session, tokens = 800, where }) {
  const again = () => result.refresh();
  const filter = conditions(where);
  const controls = ui.form(
    "stack",
    again,
    queryBar(q, "What the user says next: suggest a dinner", "Build"),
    h(
      "div.filters",
      ui.field("Conversation", ui.input({ name: "session", value: session, placeholder: "None" })),
      ui.field("Most tokens", ui.input({ type: "number", name: "tokens", value: tokens, min: 1, required: true })),
      h("div", filter.add),
    ),
    filter.rows,
  );
  const load = async () => {
    const asked = ui.valuesOf(controls);
    note({ ...asked, where: filter.note() });
    if (!asked.q.trim()) return null;
    const request = {
      user_id: user,
      project,
      query: asked.q,
      session_id: asked.session || null,
      where: filter.where(),
    };
    const most = Number(asked.tokens);
    return {
      most,
      ...(await api("POST", "context", {}, { ...request, max_tokens: most, explain: true, track: false })),
    };
  };
  const draw = (block) => {
    if (!block) return ui.empty("Why is that in the prompt?", h("p", "Type a message to see its block, line by line."));
    const size = h("span.notes", `${block.tokens} of ${block.most} tokens`);
    return h(
      "div.split.result-first",
      h(
        "div.stack.loose",
        candidates(
          "Shown",
          block.candidates.filter(({ shown }) => shown),
          user,
        ),
        candidates(
          "Dropped",
          block.candidates.filter(({ shown }) => !shown),
          user,
        ),
        !block.candidates.length && ui.empty("No candidates"),
      ),
      promptPanel("The block", block.text, block.truncated && ui.badge("Cut to fit", "warn"), size),
    );
  };
  const result = region(load, draw);
  return [
    ui.heading("Prompt block", "What an agent is told before it answers. Building it here does not count as a recall."),
    onChange(controls, again),
    result,
  ];
}
