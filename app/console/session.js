// Who is signed in, and what they may do. The key and unsent text are kept for this tab only.

import { here } from "./router.js";

const STORED_KEY = "nightfold.key";
const RIGHTS = ["read", "write", "admin"];

export const session = {
  identity: null,
  get key() {
    return sessionStorage.getItem(STORED_KEY);
  },
  set key(secret) {
    if (secret) sessionStorage.setItem(STORED_KEY, secret);
    else sessionStorage.clear();
  },
  /** Why the key lacks these rights, or null. */
  lacks(rights) {
    return RIGHTS.indexOf(this.identity?.rights) < RIGHTS.indexOf(rights) ? `Needs a key with ${rights} rights` : null;
  },
  /** The same, for what reaches all of a user's projects and agents. */
  lacksWhole(rights) {
    const bound = (this.identity?.project && "a project") || (this.identity?.agent_id && "an agent");
    return bound ? `Needs a key that is not bound to ${bound}` : this.lacks(rights);
  },
};

const draftsOf = (user) => `nightfold.draft${JSON.stringify([here().tenant, user])}`;

/** A place for something that was typed and is not yet stored. Setting null drops it. */
export function draft(user, name) {
  const key = draftsOf(user) + name;
  return {
    get: () => JSON.parse(sessionStorage.getItem(key)),
    set: (value) => (value ? sessionStorage.setItem(key, JSON.stringify(value)) : sessionStorage.removeItem(key)),
  };
}

export function dropDrafts(user) {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(draftsOf(user))) sessionStorage.removeItem(key);
}
