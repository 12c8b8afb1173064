// Parts of a page that load, say when they are kept waiting, and recover by themselves.

import { fill, h } from "./dom.js";
import { here, note } from "./router.js";
import { button, problem } from "./widgets.js";

const SLOW_MILLISECONDS = 3000;
const AGAIN_MILLISECONDS = 3000;

const regionsIn = (scope) => [...scope.querySelectorAll(".region")];

export const refreshAll = (scope = document.querySelector("main")) =>
  Promise.all(regionsIn(scope).map((element) => element.refresh()));

export const allLoaded = (scope) => Promise.all(regionsIn(scope).map((element) => element.loaded));

/** After an outage. A call that was made during it may never be answered. */
export function refreshStalled() {
  for (const element of regionsIn(document)) if (element.ariaBusy === "true") element.refresh();
}

/**
 * An element that shows `draw(await load())`, and does so again on `refresh()`. Of several loads under way, the last
 * one asked for wins. A `live` one loads again every few seconds, and is left untouched while nothing changes.
 */
export function region(load, draw, { selector = "div.stack", live = false } = {}) {
  const element = h(`${selector}.region${live ? ".steady" : ""}`);
  const slow = h("p.notice.slow", { role: "status" }, "Still waiting for the service…");
  let latest = 0;
  let timer, shown;

  const later = (work, milliseconds) => {
    clearTimeout(timer);
    timer = setTimeout(() => element.isConnected && work(), milliseconds);
  };
  const again = () => (document.hidden ? later(again, AGAIN_MILLISECONDS) : element.refresh());
  const show = (content) => {
    const focused = element.contains(document.activeElement) && document.activeElement.dataset.focus;
    fill(element, content);
    if (focused) element.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  };
  const refresh = async () => {
    const turn = ++latest;
    let repeat = live;
    element.ariaBusy = "true";
    later(() => element.prepend(slow), SLOW_MILLISECONDS);
    try {
      const data = await load();
      if (turn !== latest) return;
      const print = live && JSON.stringify(data);
      if (!live || print !== shown) show(draw(data));
      shown = print;
    } catch (error) {
      if (turn !== latest) return;
      show(problem(error));
      shown = null;
      repeat ||= error.retryable;
    }
    slow.remove();
    element.ariaBusy = "false";
    if (repeat) later(again, AGAIN_MILLISECONDS);
    else clearTimeout(timer);
  };
  element.refresh = () => (element.loaded = refresh());
  element.refresh();
  return element;
}

const ROWS = ":is(.cards, .turns, tbody) > *";

/** A list of which `load(most)` gives `{items, complete}`. How much of it is shown is part of the place. */
export function paged(load, draw, { first = 50, live = false } = {}) {
  const most = () => Math.max(Math.trunc(here().shown) || 0, first);
  const more = async () => {
    const before = element.querySelectorAll(ROWS).length;
    note({ shown: most() * 2 });
    await element.refresh();
    element.querySelectorAll(ROWS)[before]?.querySelector("button, a")?.focus({ preventScroll: true });
  };
  const element = region(
    () => load(most()),
    (page) => [draw(page), !page.complete && h("div.row.centre", button("Show more", more, { "data-focus": "more" }))],
    { live },
  );
  element.restart = () => {
    note({ shown: null });
    return element.refresh();
  };
  return element;
}
