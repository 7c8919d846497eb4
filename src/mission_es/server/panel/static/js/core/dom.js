// Creating elements, and patching the page to match them. Strings only ever become text nodes.

import { plain, textNode } from "../text/plain.js";

const SVG = "http://www.w3.org/2000/svg";
const HANDLERS = ["onclick", "onsubmit", "oninput", "onchange", "onkeydown"];

/** `tag` may carry classes, as in "p.note.quiet". The attributes may be left out. */
export function h(tag, ...rest) {
  const [name, ...classes] = tag.split(".");
  return populate(document.createElement(name), classes, rest);
}

export function svg(tag, ...rest) {
  const [name, ...classes] = tag.split(".");
  return populate(document.createElementNS(SVG, name), classes, rest);
}

function populate(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (name === "key" || name === "lazy" || HANDLERS.includes(name)) element[name] = value;
    else if (name === "title" || name === "aria-label")
      element.setAttribute(name, plain(`${value}`));
    else if (name === "class") classes.push(value || "");
    else if (name === "style") {
      for (const [property, setting] of Object.entries(value)) {
        element.style.setProperty(property, setting);
      }
    } else if (name.startsWith("aria-")) element.setAttribute(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.setAttribute("class", classes.join(" ").trim());
  const toText = element.localName === "textarea" ? (typed) => new Text(typed) : textNode;
  for (const child of toNodes(rest, toText)) element.append(child);
  return element;
}

// An absent child becomes an empty comment. So its siblings keep their positions, by which `update`
// matches new nodes with old ones.
function toNodes(children, toText = textNode) {
  return children.flat(Infinity).map((child) => {
    if (child instanceof Node) return child;
    const absent = child === undefined || child === null || child === false;
    return absent ? document.createComment("") : toText(`${child}`);
  });
}

/** Patch the children of `parent` in place, which keeps focus, selection, scrolling and input. */
export function update(parent, ...children) {
  const wanted = toNodes(children);
  const keys = new Set(wanted.map((node) => node.key));
  const keyed = new Map();
  for (const old of [...parent.childNodes]) {
    if (old.key === undefined) continue;
    if (keys.has(old.key)) keyed.set(old.key, old);
    else old.remove();
  }
  let next = parent.firstChild;
  for (const fresh of wanted) {
    const unkeyed = fresh.key === undefined && next?.key === undefined;
    const old = unkeyed ? next : keyed.get(fresh.key);
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? fresh, next);
    if (old) morph(old, fresh);
  }
  while (next) {
    const extra = next;
    next = next.nextSibling;
    extra.remove();
  }
}

/** Attributes that the user, an action's state or the focus sets, and that a redraw leaves alone. */
const isKept = (element, name) =>
  ["open", "aria-busy", "aria-disabled"].includes(name) ||
  (name === "tabindex" && element.holdsFocus);

function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name) || isKept(old, name)) continue;
    // The content security policy forbids setting the style attribute, but allows this.
    if (name === "style") old.style.cssText = fresh.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  // The children of a `lazy` element are built when it comes into view. See text/lazy.js.
  const isStale = old.firstChild && old.lazy?.revision !== fresh.lazy?.revision;
  old.lazy = fresh.lazy;
  if (!fresh.lazy) update(old, [...fresh.childNodes]);
  else if (isStale) update(old, fresh.lazy.build());
}
