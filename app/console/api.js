// Calls to the service. The key is kept for this tab only, and sent only as a header.

import { here } from "./place.js";

const STORED_KEY = "nightfold.key";
const RIGHTS = ["read", "write", "admin"];

export const session = {
  identity: null,
  get key() {
    return sessionStorage.getItem(STORED_KEY);
  },
  set key(secret) {
    if (secret) sessionStorage.setItem(STORED_KEY, secret);
    else sessionStorage.removeItem(STORED_KEY);
  },
  may(rights) {
    return RIGHTS.indexOf(this.identity?.rights) >= RIGHTS.indexOf(rights);
  },
};

export class ApiError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** Paths are relative, so that the console also works under a proxy's prefix. */
export async function request(method, path, query = {}, body = undefined) {
  const parameters = new URLSearchParams();
  for (const [name, values] of Object.entries({ tenant: here().tenant, ...query })) {
    for (const value of [values ?? []].flat()) parameters.append(name, value);
  }
  const headers = session.key ? { Authorization: `Bearer ${session.key}` } : {};
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`${path}?${parameters}`, { method, headers, body }).catch(() => {
    throw new ApiError({ code: "unavailable", message: "The service does not answer. Is `nightfold serve` running?" });
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  if (response.status === 401 && session.identity) dispatchEvent(new Event("nightfold:locked"));
  throw new ApiError(answer.error ?? { code: "error", message: `The service answered ${response.status}.` });
}

export const api = async (method, path, query, body) => (await request(method, `v1/${path}`, query, body)).json();

/** Follows the cursors until it has `most` items. */
export async function gather(path, query, most) {
  const items = [];
  let cursor = null;
  do {
    const page = await api("GET", path, { ...query, cursor, limit: 1000 });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && items.length < most);
  return { items, complete: !cursor };
}

export const memoryPath = (id, more = "") => `memories/${encodeURIComponent(id)}${more}`;
