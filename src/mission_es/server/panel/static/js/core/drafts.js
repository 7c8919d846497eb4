// What the user has typed and not yet sent. It outlives dialogs, pages, reloads and the tab.

import { session } from "./api.js";
import { names, read, write } from "./storage.js";

const PREFIX = "mission.draft:";
const KEEP_MS = 14 * 86_400_000;

const nameOf = (key, user = session.me) => `${PREFIX}${user?.name}:${key}`;

/** A key says what the draft is for, as in "answer NODE 3". A value is any JSON. */
export const drafts = {
  get: (key) => read(nameOf(key))?.value ?? null,

  /** An empty value drops the draft. */
  set: (key, value) => write(nameOf(key), value && { value, at: Date.now() }),

  drop: (key) => write(nameOf(key), null),

  /** Whether it was sent, as it is now, and got no reply. */
  mayBeSent: (key) => Boolean(read(nameOf(key))?.mayBeSent),

  /** Run the request that sends a draft, and drop the draft once it is accepted. */
  async send(key, request) {
    const [name, before] = [nameOf(key), drafts.mayBeSent(key)];
    const mark = (mayBeSent) => write(name, read(name) && { ...read(name), mayBeSent });
    mark(true); // beforehand, since the page may be closed before the reply
    try {
      await request();
    } catch (error) {
      if (!error.transient) mark(before);
      throw error;
    }
    write(name, null);
  },

  /** The keys that start with `prefix`. */
  keys: (prefix) => names(nameOf(prefix)).map((name) => name.slice(nameOf("").length)),

  /** Forget all of a user's drafts. */
  clear: (user) => names(nameOf("", user)).forEach((name) => write(name, null)),
};

for (const name of names(PREFIX)) {
  if (!(Date.now() - read(name)?.at < KEEP_MS)) write(name, null);
}
