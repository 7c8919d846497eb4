// What the user has typed and not yet sent. It outlives dialogs, pages, reloads and the tab.

import { session } from "./api.js";

const PREFIX = "mission.draft:";
const KEEP_MS = 14 * 86_400_000;

/** Drafts that the browser's storage refused, because it is full or switched off. */
const unstored = new Map();

const nameOf = (key) => `${PREFIX}${session.me?.name}:${key}`;

function storedNames() {
  try {
    return Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
  } catch {
    return [];
  }
}

function read(name) {
  try {
    return unstored.get(name) ?? JSON.parse(localStorage.getItem(name));
  } catch {
    return null;
  }
}

function write(name, entry) {
  unstored.delete(name);
  try {
    if (entry) localStorage.setItem(name, JSON.stringify(entry));
    else localStorage.removeItem(name);
  } catch {
    if (entry) unstored.set(name, entry);
  }
}

const allNames = () => [...new Set([...storedNames(), ...unstored.keys()])];

/** A key says what the draft is for, as in "answer MISSION 3". A value is any JSON. */
export const drafts = {
  get: (key) => read(nameOf(key))?.value ?? null,

  /** An empty value drops the draft. */
  set: (key, value) => write(nameOf(key), value ? { value, at: Date.now() } : null),

  drop: (key) => write(nameOf(key), null),

  /** The keys that start with `prefix`. */
  keys: (prefix) =>
    allNames()
      .filter((name) => name.startsWith(nameOf(prefix)))
      .map((name) => name.slice(nameOf("").length)),

  /** Forget all of this user's drafts. */
  clear: () => drafts.keys("").forEach(drafts.drop),
};

for (const name of storedNames()) {
  if (!(Date.now() - read(name)?.at < KEEP_MS)) write(name, null);
}
