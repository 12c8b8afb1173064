// Where the user is. It lives in the URL's fragment, which links and the back button keep and no server sees.

export function here() {
  const [, page, query] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { ...Object.fromEntries(new URLSearchParams(query)), page: page || "search" };
}

/** A link to a page, for the same tenant, user and project unless `values` says otherwise. */
export function link(page, values = {}) {
  const { tenant, user, project } = here();
  const given = Object.entries({ tenant, user, project, ...values }).filter(([, value]) => value);
  return `#/${page}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function go(page, values) {
  location.hash = link(page, values);
}

/** Records a view's own state without drawing the page again. */
export function note(values) {
  const { page, ...current } = here();
  const next = link(page, { ...current, ...values });
  if (next !== location.hash) history.replaceState(history.state, "", next);
}

// Safari refuses more than 100 changes of the history in ten seconds.
const SCROLL_PAUSE = 150;
let arriving = null;
let scrolled;

const noteScroll = () => arriving || history.replaceState({ scroll: scrollY }, "");

/** Pages load after the browser has given up on scrolling, so it is done here, once `loaded` settles. */
export async function returnToScroll(loaded) {
  const top = history.state?.scroll ?? 0;
  arriving = loaded;
  scrollTo(0, 0);
  await loaded;
  if (arriving !== loaded) return;
  if (top) scrollTo(0, top);
  arriving = null;
}

history.scrollRestoration = "manual";
addEventListener("click", (event) => event.target.closest("a") && noteScroll(), { capture: true });
addEventListener("popstate", () => clearTimeout(scrolled));
addEventListener("scroll", () => {
  clearTimeout(scrolled);
  scrolled = setTimeout(noteScroll, SCROLL_PAUSE);
});
