// Keeping the keyboard's place: if the focused element is removed, what held it takes the focus.

let trail = [];
/** The text area that was removed under the caret. It may be drawn again, in another place. */
let interrupted = null;

addEventListener("focusin", (event) => {
  trail = event.composedPath().filter((each) => each instanceof HTMLElement);
  interrupted = null;
});

function passToHolder() {
  if (!trail.length || trail[0].isConnected || document.activeElement !== document.body) return;
  const [removed] = trail;
  const holder = trail.find((each) => each.isConnected && each.checkVisibility());
  const target = holder === document.body ? document.getElementById("page") : holder;
  if (!target.hasAttribute("tabindex")) Object.assign(target, { tabIndex: -1, holdsFocus: true });
  target.focus({ preventScroll: true });
  if (removed.localName === "textarea" && removed.key) interrupted = removed;
}

function resumeTyping() {
  const { key, selectionStart, selectionEnd } = interrupted;
  const again = [...document.querySelectorAll("textarea")].find((each) => each.key === key);
  again?.focus();
  again?.setSelectionRange(selectionStart, selectionEnd);
}

new MutationObserver(() => {
  passToHolder();
  if (interrupted) resumeTyping();
}).observe(document.body, { subtree: true, childList: true });
