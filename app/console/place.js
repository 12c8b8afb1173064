// Where the user is. It lives in the URL's fragment, which links and the back button keep and no server sees.

export function here() {
  const [, page, query] = location.hash.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { ...Object.fromEntries(new URLSearchParams(query)), page: page || "search" };
}

/** A link to a page, for the same tenant and user unless `values` says otherwise. */
export function link(page, values = {}) {
  const { tenant, user } = here();
  const given = Object.entries({ tenant, user, ...values }).filter(([, value]) => value);
  return `#/${page}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function go(page, values) {
  location.hash = link(page, values);
}

/** Records a view's own state without drawing the page again. */
export function note(values) {
  const { page, ...current } = here();
  history.replaceState(null, "", link(page, { ...current, ...values }));
}
