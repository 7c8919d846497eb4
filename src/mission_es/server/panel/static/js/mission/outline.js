// Which rows the tree has, given what is open and what is searched for.

const ALL_OPEN_UP_TO = 400;
const OPEN_LEVELS = 2;

const isProblem = (node) =>
  node.troubled || ["failed", "interrupted", "asking"].includes(node.state);

export class Outline {
  search = "";
  problemsOnly = false;
  #opened = new Map();
  #everything = null;

  toggle(row) {
    this.#opened.set(row.node.id, !row.open);
  }

  setAll(open) {
    this.#opened.clear();
    this.#everything = open;
  }

  reveal(snapshot, id) {
    for (const above of ancestors(snapshot, id)) this.#opened.set(above, true);
  }

  /** The visible rows. A shared node's subtree is shown only under its first parent. */
  rows(snapshot) {
    const kept = this.#matching(snapshot);
    // Decided once, so that a growing tree does not collapse while the user looks at it.
    this.small ??= snapshot.nodes.size <= ALL_OPEN_UP_TO;
    const rows = [];
    const stack = [{ node: snapshot.root, parent: null, level: 1, place: 1, of: 1 }];
    while (stack.length) {
      const row = stack.pop();
      const { node, parent, level } = row;
      if (kept && !kept.has(node.id)) continue;
      row.shared = parent !== null && node.parent !== parent.node.id;
      row.key = row.shared ? `${parent.node.id}-${node.id}` : node.id;
      const children = row.shared ? [] : node.children.filter((id) => kept?.has(id) ?? true);
      const usual = this.#everything ?? (Boolean(kept) || this.small || level <= OPEN_LEVELS);
      row.open = children.length ? (this.#opened.get(node.id) ?? (usual || level === 1)) : null;
      rows.push(row);
      for (let place = row.open ? children.length : 0; place > 0; place--) {
        const child = snapshot.nodes.get(children[place - 1]);
        stack.push({ node: child, parent: row, level: level + 1, place, of: children.length });
      }
    }
    return rows;
  }

  /** The nodes that pass the filters, and those above them. Null without a filter. */
  #matching(snapshot) {
    const words = this.search.trim().toLowerCase();
    if (!words && !this.problemsOnly) return null;
    const kept = new Set();
    for (const node of snapshot.nodes.values()) {
      if (this.problemsOnly && !isProblem(node)) continue;
      if (!node.title.toLowerCase().includes(words) && !node.id.startsWith(words)) continue;
      for (let id = node.id; id && !kept.has(id); id = snapshot.nodes.get(id).parent) kept.add(id);
    }
    return kept;
  }
}

/** The ids of a node's ancestors, nearest first. */
export function ancestors(snapshot, id) {
  const found = [];
  for (let node = snapshot.nodes.get(id); node?.parent; node = snapshot.nodes.get(node.parent)) {
    found.push(node.parent);
  }
  return found;
}
