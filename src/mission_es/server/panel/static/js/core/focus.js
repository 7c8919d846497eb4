// Keeping the keyboard's place: if the focused element is removed, what held it takes the focus.

let trail = [];

addEventListener("focusin", (event) => {
  trail = event.composedPath().filter((each) => each instanceof HTMLElement);
});

new MutationObserver(() => {
  if (!trail.length || trail[0].isConnected || document.activeElement !== document.body) return;
  const holder = trail.find((each) => each.isConnected && each.checkVisibility());
  const target = holder === document.body ? document.getElementById("page") : holder;
  if (!target.hasAttribute("tabindex")) Object.assign(target, { tabIndex: -1, holdsFocus: true });
  target.focus({ preventScroll: true });
}).observe(document.body, { subtree: true, childList: true });
