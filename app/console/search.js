// Search, with the reason for each hit.

import { api } from "./api.js";
import { checkSize, filePicker } from "./attachments.js";
import { card } from "./cards.js";
import { openMemory } from "./detail.js";
import { h, icon } from "./dom.js";
import { TIMES, conditions, dateField, narrowing, onChange, timeOf, typeAndDates } from "./filters.js";
import { count } from "./format.js";
import { note } from "./router.js";
import { paged } from "./regions.js";
import { scoreOf } from "./score.js";
import { session } from "./session.js";
import * as ui from "./widgets.js";

// Under this, most queries about nothing end, and next to no true answer does: see "A threshold" in docs/search.md.
const WEAK_SCORE = 0.3;
const KINDS = [
  ["", "Everything"],
  ["fact", "Facts"],
  ["episode", "Turns"],
  ["pattern", "Patterns"],
  ["composite", "Composites"],
];

function base64(file) {
  checkSize(file);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function find(request, picture, most) {
  const ceiling = session.identity.limits.max_hits;
  // Looking at memories is not using them, so it must not slow their decay.
  const body = { ...request, limit: Math.min(most + 1, ceiling), track: false };
  if (picture) body.image = await base64(picture);
  const { items } = await api("POST", picture ? "search/image" : "search", {}, body);
  const complete = items.length <= most || items.at(-1).score < WEAK_SCORE;
  return { items: items.slice(0, most), complete, capped: items.length === ceiling };
}

const cards = (hits) =>
  ui.list(
    "ol.cards",
    hits.map((hit) => card(hit, openMemory, scoreOf(hit))),
  );

function results({ items, complete, capped }) {
  if (!items) {
    return ui.empty(
      "What would an agent recall?",
      h("p", "Type a question. ", h("kbd", "/"), " brings you back here."),
    );
  }
  const good = items.slice(0, items.findLastIndex((hit) => hit.score >= WEAK_SCORE) + 1);
  const weak = items.slice(good.length);
  const extent = complete ? `${count(good.length, "match", "matches")}, best first` : `The best ${good.length} matches`;
  return [
    good.length
      ? [ui.tally(capped && complete && !weak.length ? `${extent}. A search gives no more.` : extent), cards(good)]
      : ui.empty("Nothing matches", h("p", "Try other words or fewer filters, or include archived memories.")),
    weak.length > 0 &&
      h(
        "details.weak",
        h("summary", `The ${good.length ? "next " : ""}closest, which score under ${WEAK_SCORE}`),
        cards(weak),
      ),
  ];
}

export function queryBar(value, placeholder, verb) {
  const query = ui.input({ type: "search", name: "q", value, placeholder, "aria-label": "Query" });
  return h("div.row.query", icon("search"), query, ui.submit(verb));
}

export function searchPage(place) {
  const again = () => hits.restart();
  const picker = filePicker({ text: "By picture", symbol: "picture", accept: "image/*", onchange: again });
  const filter = conditions(place.where);
  const controls = ui.form(
    "stack",
    again,
    queryBar(place.q, "Ask as an agent would: where does she live?", "Search"),
    h(
      "div.filters",
      ui.field("Kind", ui.select({ name: "kind", value: place.kind ?? "" }, KINDS)),
      typeAndDates(place),
      dateField("As known on", "as_of", place.as_of),
    ),
    filter.rows,
    h(
      "div.row.options",
      filter.add,
      picker.element,
      ui.checkbox("Include archived", { name: "archived", checked: Boolean(place.archived) }),
      ui.checkbox("Rerank", { name: "rerank", checked: Boolean(place.rerank) }),
    ),
  );
  const load = async (most) => {
    const asked = ui.valuesOf(controls);
    note({ ...asked, where: filter.note() });
    const request = {
      user_id: place.user,
      project: place.project,
      query: asked.q.trim(),
      kinds: asked.kind ? [asked.kind] : null,
      ...narrowing(controls.elements),
      as_of: timeOf(controls.elements.as_of, TIMES.end),
      where: filter.where(),
      archived: asked.archived,
      rerank: asked.rerank,
    };
    return request.query || picker.files.length ? find(request, picker.files[0], most) : { complete: true };
  };
  const hits = paged(load, results, { first: 20 });
  return [
    ui.heading("Search", "By meaning and by keyword. Searching here does not count as a recall."),
    onChange(controls, again),
    hits,
  ];
}
