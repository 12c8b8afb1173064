// Search, with each score taken apart.

import { api } from "./api.js";
import { checkSize, filePicker } from "./attachments.js";
import { card } from "./cards.js";
import { detailOpener } from "./detail.js";
import { h, icon } from "./dom.js";
import { count, label } from "./format.js";
import { note } from "./place.js";
import { checkbox, empty, form, heading, region, select, submit } from "./widgets.js";

const FACTORS = {
  relevance: "How well it answers the query, from 0 to 1",
  decay: "Below 1 for a memory that has not been said or used for a long time",
  heat: "Above 1 for a memory that is often recalled",
};
const MAIN_SIGNALS = ["image", "meaning", "keywords"];
const KINDS = [
  ["", "Everything"],
  ["fact", "Facts"],
  ["episode", "Turns"],
  ["pattern", "Patterns"],
  ["composite", "Composites"],
];

/** What the relevance is made of: the main signals, and the others on request. */
function signals(explain) {
  const words = (name) => `${label(name).toLowerCase()} ${explain[name].toFixed(2)}`;
  const main = MAIN_SIGNALS.filter((name) => name in explain).map(words);
  const others = Object.keys(explain).filter((name) => !(name in FACTORS) && !MAIN_SIGNALS.includes(name));
  if (!others.length) return h("p.signals", main.join(" · "));
  const items = others.map((name) => h("li", words(name)));
  return h("details.signals", h("summary", [...main, `${others.length} more`].join(" · ")), h("ul", items));
}

function explanation({ score, explain }) {
  const factors = Object.keys(FACTORS).filter((name) => name in explain);
  const factor = (name, place) => [
    h("span.operator", place ? "×" : "="),
    h("span.term", { title: FACTORS[name] }, h("b", explain[name].toFixed(2)), " ", name),
  ];
  return h(
    "div.score",
    h("div.formula", h("span.term.total", h("b", score.toFixed(2)), " score"), factors.map(factor)),
    h("meter", { value: score, "aria-label": "Score" }),
    signals(explain),
  );
}

function base64(file) {
  checkSize(file);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function find(user, { q, kind, archived, rerank }, [picture]) {
  // Looking at memories is not using them, so it must not slow their decay.
  const request = { user_id: user, query: q, kinds: kind ? [kind] : null, archived, rerank, limit: 20, track: false };
  if (!picture) return api("POST", "search", {}, request);
  return api("POST", "search/image", {}, { ...request, image: await base64(picture) });
}

export function searchPage({ user, q = "", kind = "", archived, rerank }) {
  const again = () => results.refresh();
  const picker = filePicker({ text: "By picture", symbol: "picture", accept: "image/*", onchange: again });
  const query = h("input", { type: "search", name: "q", value: q, autocomplete: "off", "aria-label": "Query" });
  query.placeholder = "Ask as an agent would: where does she live?";
  const controls = form(
    "stack",
    again,
    h("div.row.query", icon("search"), query, submit("Search")),
    h(
      "div.row.filters",
      select({ name: "kind", value: kind, "aria-label": "Kind", onchange: again }, KINDS),
      picker.element,
      checkbox("Include archived", { name: "archived", checked: Boolean(archived), onchange: again }),
      checkbox("Rerank", { name: "rerank", checked: Boolean(rerank), onchange: again }),
    ),
  );
  const open = detailOpener(again);
  const results = region(async () => {
    const { kind, archived, rerank } = controls.elements;
    const asked = { q: query.value.trim(), kind: kind.value, archived: archived.checked, rerank: rerank.checked };
    note(asked);
    if (!asked.q && !picker.files.length) {
      return empty("What would an agent recall?", h("p", "Type a question. ", h("kbd", "/"), " brings you back here."));
    }
    const { items } = await find(user, asked, picker.files);
    if (!items.length) return empty("Nothing found", h("p", "Try other words, or include archived memories."));
    return [
      h("p.muted", { role: "status" }, `${count(items.length, "hit")}, best first`),
      h(
        "ol.cards",
        items.map((hit) => h("li", card(hit, open, explanation(hit)))),
      ),
    ];
  }, "div.stack");
  return [
    heading("Search", "By meaning and by keyword. Searching here does not count as a recall."),
    controls,
    results,
  ];
}
