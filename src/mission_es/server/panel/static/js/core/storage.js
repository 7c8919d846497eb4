// JSON in the browser's local storage. If that is full or switched off, it lasts as long as the page.

const unstored = new Map();

export function read(name) {
  try {
    return unstored.get(name) ?? JSON.parse(localStorage.getItem(name));
  } catch {
    return null;
  }
}

/** An empty value removes the name. */
export function write(name, value) {
  unstored.delete(name);
  try {
    if (value) localStorage.setItem(name, JSON.stringify(value));
    else localStorage.removeItem(name);
  } catch {
    if (value) unstored.set(name, value);
  }
}

export function names(prefix) {
  const all = new Set(unstored.keys());
  try {
    for (const name of Object.keys(localStorage)) all.add(name);
  } catch {
    // Storage is switched off.
  }
  return [...all].filter((name) => name.startsWith(prefix));
}
