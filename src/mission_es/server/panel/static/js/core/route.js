// Routing. All of the view's state is in the URL's fragment, so that every view can be linked to.

export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const link = (path, parameters = {}) => `#${path}${query(parameters)}`;

export function currentRoute() {
  const [path, search] = location.hash.slice(1).split("?");
  return { path: path || "/", parameters: Object.fromEntries(new URLSearchParams(search)) };
}

/** Parameters that are about the open node, and so don't follow the user to another. */
const OF_NODE = { attempt: null, limit: null };

/** A link to this page with some parameters changed. */
export function linkWith(changes) {
  const { path, parameters } = currentRoute();
  const leavesNode = "node" in changes && changes.node !== parameters.node;
  return link(path, { ...parameters, ...(leavesNode && OF_NODE), ...changes });
}

export function navigateTo(address) {
  location.hash = address;
}

/** Change parameters without a new history entry, for steps too small for the Back button. */
export function replaceParameters(changes) {
  history.replaceState(null, "", linkWith(changes));
  dispatchEvent(new HashChangeEvent("hashchange"));
}
