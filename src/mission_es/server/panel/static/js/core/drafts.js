// What the user has typed and not yet sent. It outlives dialogs, pages, reloads and the tab.

import { session } from "./api.js";
import { names, read, write } from "./storage.js";

const PREFIX = "mission.draft:";
const KEEP_MS = 14 * 86_400_000;

const nameOf = (key) => `${PREFIX}${session.me?.name}:${key}`;

/** A key says what the draft is for, as in "answer NODE 3". A value is any JSON. */
export const drafts = {
  get: (key) => read(nameOf(key))?.value ?? null,

  /** An empty value drops the draft. */
  set: (key, value) => write(nameOf(key), value && { value, at: Date.now() }),

  drop: (key) => write(nameOf(key), null),

  /** The keys that start with `prefix`. */
  keys: (prefix) => names(nameOf(prefix)).map((name) => name.slice(nameOf("").length)),

  /** Forget all of this user's drafts. */
  clear: () => drafts.keys("").forEach(drafts.drop),
};

for (const name of names(PREFIX)) {
  if (!(Date.now() - read(name)?.at < KEEP_MS)) write(name, null);
}
