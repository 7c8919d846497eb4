// Where the reader is. It is all in the address, so that every view can be linked to.

export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const link = (path, parameters = {}) => `#${path}${query(parameters)}`;

export function current() {
  const [path, search] = location.hash.slice(1).split("?");
  return { path: path || "/", parameters: Object.fromEntries(new URLSearchParams(search)) };
}

/** A link to this page with some parameters changed. */
export function here(changes) {
  const { path, parameters } = current();
  return link(path, { ...parameters, ...changes });
}

export function go(address) {
  location.hash = address;
}

/** Like `go(here(changes))`, for steps too small for the Back button. */
export function shift(changes) {
  history.replaceState(null, "", here(changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}
