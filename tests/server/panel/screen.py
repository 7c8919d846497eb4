"""What a person can see and click, and connections that are slow or lose a reply.

Playwright's own checks pass for an element that is covered, clipped or scrolled away, and its
`click` scrolls to reach it. These helpers hit-test the screen as it is, and move a real mouse.
"""

import os
import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

LAPTOP = {"width": 1366, "height": 650}
PHONE = {"width": 390, "height": 740}
PATIENCE_MS = 30_000

both_sizes = pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
"""The `panel` and `logged_out` fixtures take their window from `size`."""

_HIDDEN_PART = """async (element, patience) => {
  const problem = () => {
    const { left, top, right, bottom, width, height } = element.getClientRects()[0] ?? {};
    if (!width || !height) return "it has no size";
    const [x, y, inset] = [left + width / 2, top + height / 2, Math.min(3, height / 2)];
    const points = [[x, y], [x, top + inset], [x, bottom - inset], [left + 3, y], [right - 3, y]];
    for (const point of points) {
      const hit = document.elementFromPoint(...point);
      if (!element.contains(hit)) return `at ${point} is ${hit?.outerHTML.slice(0, 120)}`;
    }
    const clips = getComputedStyle(element).overflowY !== "visible";
    return clips && element.scrollHeight > element.clientHeight + 1 ? "its content is cut" : null;
  };
  for (const end = Date.now() + patience; problem() && element.isConnected && Date.now() < end; ) {
    await new Promise(requestAnimationFrame);
  }
  return problem();
}"""

_SETTLED = """async (element, patience) => {
  const end = Date.now() + patience;
  while (element.ariaDisabled && element.isConnected && Date.now() < end) {
    await new Promise(requestAnimationFrame);
  }
}"""


def in_sight(locator):
    """Whether all of the element is on the screen now: not covered, clipped or scrolled away."""
    return locator.evaluate(_HIDDEN_PART, 0) is None


def expect_in_sight(locator):
    locator.wait_for()
    problem = locator.evaluate(_HIDDEN_PART, PATIENCE_MS / 3)
    assert problem is None, f"{locator} is not in sight: {problem}"


def expect_no_sideways_scroll(page):
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def settled(locator):
    """The button, once it takes clicks. Playwright's own waits would poll too slowly."""
    locator.evaluate(_SETTLED, PATIENCE_MS)
    return locator


def centre(locator):
    """Where to click an element, once it is in sight and takes clicks."""
    expect_in_sight(settled(locator))
    expect(locator).to_be_enabled()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click(locator, count=1):
    """Click with the mouse, without scrolling. Returns the point, to click there again."""
    point = centre(locator)
    locator.page.mouse.click(*point, click_count=count)
    return point


def wheel_to(locator, over=None):
    """Turn the mouse wheel, over `over` or the middle of the window, until the element shows."""
    page, size = locator.page, locator.page.viewport_size
    expect(locator).to_be_attached()
    area = over.bounding_box() if over else {"x": 0, "y": 0, **size}
    x, y = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
    page.mouse.move(x, min(y, size["height"] - 10))
    for _ in range(60):
        if in_sight(locator):
            return
        box = locator.bounding_box()
        page.mouse.wheel(0, box["y"] + box["height"] / 2 - min(y, size["height"] / 2))
        page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
    expect_in_sight(locator)


@contextmanager
def slow_replies(page, pattern):
    """Matching requests reach the server at once, but their replies wait for the block's end.

    Yields the list of those requests.
    """
    requests, held = [], []

    def hold(route):
        requests.append(route.request)
        held.append((route, route.fetch()))

    page.route(pattern, hold)
    try:
        yield requests
    finally:
        for route, response in held:
            route.fulfill(response=response)
        page.unroute(pattern, hold)


@contextmanager
def slow_requests(page, pattern):
    """Matching requests reach the server only at the block's end."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    try:
        yield
    finally:
        for route in held:
            route.continue_()
        page.unroute(pattern)


@contextmanager
def lost_replies(page, pattern):
    """Matching changes reach the server, and the connection breaks before their replies."""

    def lose(route):
        if route.request.method == "GET":
            return route.fallback()
        route.fetch()
        return route.abort("connectionreset")

    page.route(pattern, lose)
    try:
        yield
    finally:
        page.unroute(pattern, lose)


@contextmanager
def frozen(server):
    """The server keeps its connections open, and answers nothing."""
    os.kill(server.process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(server.process.pid, signal.SIGCONT)
