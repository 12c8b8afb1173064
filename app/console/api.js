// Calls to the service. The key is sent only as a header.

import { here } from "./router.js";
import { session } from "./session.js";

const LARGEST_PAGE = 1000;
const under = { page: new AbortController(), key: new AbortController() };

export class ApiError extends Error {
  constructor({ code, message, retryable = false }) {
    super(message);
    Object.assign(this, { code, retryable });
  }
}

/** Ends the calls that are under way: the long polls of the "page", or all that were made with the "key". */
export function hangUp(what) {
  under[what].abort();
  under[what] = new AbortController();
}

/** Paths are relative, so that the console also works under a proxy's prefix. */
export async function request(method, path, query = {}, body = undefined) {
  const parameters = new URLSearchParams();
  for (const [name, values] of Object.entries({ tenant: here().tenant, ...query })) {
    for (const value of [values ?? []].flat()) if (value !== "") parameters.append(name, value);
  }
  const headers = session.key ? { Authorization: `Bearer ${session.key}` } : {};
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  // A browser has six connections to a host, which polls that nobody reads any more would use up.
  const { signal } = query.wait ? under.page : under.key;
  const response = await fetch(`${path}?${parameters}`, { method, headers, body, signal }).catch(() => {
    if (signal.aborted) throw new ApiError({ code: "abandoned", message: "No longer waited for." });
    throw new ApiError({ code: "unavailable", message: "The service cannot be reached.", retryable: true });
  });
  if (response.ok) return response;
  const { status } = response;
  const answer = await response.json().catch(() => ({}));
  if (status === 401 && session.identity) dispatchEvent(new Event("nightfold:locked"));
  throw new ApiError(
    answer.error ?? { code: "error", message: `The service answered ${status}.`, retryable: status > 501 },
  );
}

export async function api(method, path, query, body) {
  const response = await request(method, `v1/${path}`, query, body);
  return response.status === 204 ? null : response.json();
}

/** Follows the cursors until it has `most` items. With `wanted`, others are passed over. */
export async function gather(path, query, most, wanted = null) {
  const items = [];
  let cursor = null;
  do {
    const limit = wanted ? LARGEST_PAGE : Math.min(most - items.length, LARGEST_PAGE);
    const page = await api("GET", path, { ...query, cursor, limit });
    items.push(...page.items.filter(wanted ?? Boolean));
    cursor = page.next_cursor;
  } while (cursor && items.length < most);
  return { items: items.slice(0, most), complete: !cursor && items.length <= most };
}

export const memoryPath = (id, more = "") => `memories/${encodeURIComponent(id)}${more}`;

/** Null for one that is gone, or out of the key's reach. */
export const memoryIfHeld = (user_id, id) =>
  api("GET", memoryPath(id), { user_id }).catch((error) => {
    if (error.code !== "not_found") throw error;
    return null;
  });

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
