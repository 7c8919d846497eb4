"""Steering from the panel: a click does only what the user saw, and nothing typed is lost."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.server.panel.conftest import Panel
from tests.server.panel.screen import (
    LAPTOP,
    PHONE,
    both_sizes,
    centre,
    click,
    expect_in_sight,
    expect_no_sideways_scroll,
    frozen,
    lost_replies,
    settled,
    slow_replies,
    slow_requests,
)

pytestmark = pytest.mark.xdist_group("panel-steering")

FOREVER = [[("await", "never")]]
SEVEN_LINES = "\n".join(f"Line {number} of a long question?" for number in range(1, 8))


def git(directory, *words):
    command = ["git", "-C", directory, "-c", "user.name=Test", "-c", "user.email=t@example.com"]
    return subprocess.run([*command, *words], check=True, capture_output=True, text=True).stdout


@both_sizes
def test_a_second_click_grants_no_other_request(panel, server, size):
    a, b = (f"{name}{size['width']}" for name in "ab")
    plans = {f"Both {a}": [[("split", [a, b])], []], b: [[("request", b)], []]}
    id = server.start(plans | {a: [[("request", a)], [("request", f"{a}-more")], []]})
    panel.visit(f"/missions/{id}")
    expect(panel.questions).to_have_count(2)
    first = panel.questions.filter(has_text=f"/{a} outside")
    first.scroll_into_view_if_needed()
    point = click(panel.button("Allow", first), count=2)

    # The same node asks again, and the pointer hasn't moved.
    expect(panel.questions.filter(has_text=f"{a}-more")).to_be_attached()
    expect(panel.button("Allow").last).to_be_enabled()
    panel.page.mouse.click(*point)
    expect_in_sight(panel.page.get_by_text("You allowed this."))
    panel.press("Deny", panel.questions.filter(has_text=f"/{b} outside"))
    expect(panel.page.get_by_text("You denied this.")).to_be_visible()
    assert [event["granted"] for event in server.events(id, "answered")] == [True, False]
    expect_no_sideways_scroll(panel.page)

    # Just before the denial, that question was still open.
    denial = server.events(id, "answered")[-1]
    panel.page.evaluate("at => location.hash += `?at=${at}`", denial["position"] - 1)
    expect(panel.questions.filter(has_text=f"/{b} outside")).to_be_attached()
    expect(panel.page.get_by_text("You denied this.")).to_have_count(0)


@both_sizes
def test_a_long_question_is_in_sight_and_a_slow_answer_reaches_only_it(panel, server, size):
    rounds = [[("ask", SEVEN_LINES)], [("ask", "And another?")], []]
    id = server.start({f"Ask twice at {size['width']}": rounds})
    panel.visit(f"/missions/{id}")
    expect(panel.questions.locator(".markdown br")).to_have_count(6)
    expect_in_sight(panel.questions.locator(".words"))
    click(panel.questions.get_by_role("textbox"))
    panel.page.keyboard.type("The first")
    with slow_replies(panel.page, "**/answer") as requests:
        point = click(panel.button("Answer"))
        expect(panel.questions.last).to_contain_text("And another?")
        expect(panel.button("Answer").first).to_have_attribute("aria-busy", "true")
        panel.page.mouse.click(*point)
    expect_in_sight(panel.page.get_by_text("Answer sent."))
    expect(panel.questions.get_by_role("textbox")).to_have_value("")
    assert len(requests) == len(server.events(id, "answered")) == 1
    assert panel.page.evaluate("document.activeElement.ariaLabel") == "Closed question"


def test_no_answer_box_covers_a_later_question_and_a_pause_has_no_deadline(panel, server):
    asks = [[("ask", SEVEN_LINES)], []]
    id = server.start({"Two ask": [[("split", ["One", "Other"])], []], "One": asks, "Other": asks})
    panel.visit(f"/missions/{id}")
    expect(panel.questions).to_have_count(2)
    words, box = (panel.questions.last.locator(part).bounding_box() for part in (".words", "form"))
    assert LAPTOP["height"] < words["y"] + words["height"] < box["y"]
    click(panel.button("Pause"))
    expect(panel.questions.first).to_contain_text("in time after the pause")
    server.call("POST", f"/v1/missions/{id}/cancel")


@pytest.mark.parametrize("size", [PHONE], ids=["phone"])
def test_a_double_click_does_one_thing(panel, server):
    id = server.start({"Steady": FOREVER})
    panel.visit(f"/missions/{id}")
    panel.expect_state("Steady", "Running")
    point = click(panel.button("Pause"))
    resume = panel.button("Resume", panel.actions)
    assert centre(resume) == pytest.approx(point, abs=20)
    panel.page.mouse.down(click_count=2)
    panel.page.mouse.up(click_count=2)
    expect(resume).to_be_focused()
    click(panel.button("Cancel"), count=2)
    click(panel.button("Go back"))
    expect(panel.button("Cancel")).to_be_focused()
    assert server.call("GET", f"/v1/missions/{id}")["state"] == "paused"
    assert server.events(id, "resumed") == []


def test_what_was_typed_outlives_escape_links_reloads_and_its_question(panel, server):
    page, id = panel.page, server.start({"Drafts": [[("ask", "Which?")], [("await", "drafted")]]})
    panel.press("New mission")
    panel.dialog.get_by_label("Goal").fill("A long goal")
    panel.dialog.get_by_text("Context, permissions and limits").click()
    panel.dialog.get_by_label("Deadline").fill("3h")
    page.keyboard.press("Escape")

    panel.visit(f"/missions/{id}")
    panel.questions.get_by_role("textbox").fill("The blue one")
    panel.row("Drafts").click()
    panel.node.locator(".cite").first.click()
    expect(panel.questions.get_by_role("textbox")).to_have_count(0)
    page.go_back()
    expect(panel.questions.get_by_role("textbox")).to_have_value("The blue one")
    server.call("POST", f"/v1/missions/{id}/answer", {"text": "Red"})
    unsent = page.get_by_role("region", name="Unsent draft")
    expect(unsent).to_contain_text("The blue one")
    page.reload()
    panel.press("Send as a correction")
    expect(panel.dialog).to_contain_text("Its worker can't be told while running")
    panel.press("Send correction")
    expect(unsent).to_have_count(0)
    assert [event["text"] for event in server.events(id, "corrected")] == ["The blue one"]

    panel.press("Correct", panel.actions)
    panel.dialog.get_by_role("textbox").fill("Too late")
    page.keyboard.press("Escape")
    server.release("drafted")
    expect(unsent).to_contain_text("Too late")
    panel.visit("/")
    panel.press("New mission")
    expect(panel.dialog.get_by_label("Goal")).to_have_value("A long goal")
    expect(panel.dialog.get_by_label("Deadline")).to_have_value("3h")
    page.keyboard.press("Escape")
    panel.press("Log out")
    click(panel.button("Delete and log out"))
    expect(page.get_by_text("mission panel", exact=True)).to_be_visible()
    assert not page.evaluate("JSON.stringify(localStorage)").count("draft")


def test_a_draft_outlives_its_questions_time_out(panel, server):
    rounds = [[("await", "asking"), ("ask", "Quickly?")]]  # again, if the page was too slow
    id = server.start({"Hasty": rounds}, overrides={"answer_within": 1})
    panel.visit(f"/missions/{id}")
    panel.expect_state("Hasty", "Running")
    server.release("asking")
    # The page itself types, in the frame that shows the box.
    panel.page.evaluate(
        """async () => {
          const box = () => document.querySelector(".request textarea");
          while (!box()) await new Promise(requestAnimationFrame);
          box().focus();
          document.execCommand("insertText", false, "Half an ans");
        }"""
    )
    expect(panel.page.get_by_role("region", name="Unsent draft")).to_contain_text("Half an ans")
    server.plan({"Hasty": [[]]})
    panel.press("Use in a follow-up")
    expect(panel.dialog.get_by_role("textbox")).to_have_value("Half an ans")


def test_retry_runs_every_cause_again(panel, server):
    once = [[("crash", "Broken.")], []]
    root = [[("split", ["Left", "Right"])], [("crash", "A part is missing.")], []]
    id = server.start({"Two causes": root, "Left": once, "Right": once})
    panel.visit(f"/missions/{id}")
    expect(panel.heading).to_contain_text("Failed")
    click(panel.button("Retry", panel.actions))
    expect(panel.heading).to_contain_text("Done")
    assert {node["status"] for node in server.call("GET", f"/v1/missions/{id}")["nodes"]} == {
        "done"
    }


def test_a_cancelled_mission_is_retried_from_the_cause_that_it_names(panel, server):
    plans = {"Given up": [[]], "Flaky": [[("crash", "Broken.")], []], "Slow": FOREVER}
    id = server.start(plans, plan="- [ ] Flaky\n- [ ] Slow\n")
    panel.visit(f"/missions/{id}")
    panel.expect_state("Flaky", "Failed")
    server.call("POST", f"/v1/missions/{id}/cancel")
    click(panel.button("Retry from the first cause"))
    panel.expect_state("Flaky", "Done")
    panel.expect_state("Slow", "Running")
    server.call("POST", f"/v1/missions/{id}/cancel")


def test_a_lost_reply_starts_no_second_mission_and_bars_no_edit(panel, server):
    panel.page.evaluate("localStorage.clear()")  # the login needs nothing there
    panel.page.reload()
    panel.press("New mission")
    panel.dialog.get_by_label("Goal").fill("Unheard")
    with lost_replies(panel.page, "**/v1/missions"):
        for _ in range(2):
            with panel.page.expect_event("requestfailed", lambda request: request.method == "POST"):
                panel.press("Start mission")
            expect(panel.dialog.get_by_role("alert")).to_contain_text("may or may not")
    panel.dialog.get_by_label("Goal").fill("Unheard, edited")
    panel.press("Start mission")
    expect(panel.heading).to_contain_text("Unheard, edited")
    expect_in_sight(panel.page.get_by_text("may be running too"))
    assert len(server.call("GET", "/v1/missions?search=Unheard")) == 2


def test_an_answer_whose_reply_was_lost_is_not_called_unsent(panel, server):
    panel.visit(f"/missions/{server.start({'Unsure': [[('ask', 'Which?')], []]})}")
    panel.questions.get_by_role("textbox").fill("The green one")
    with lost_replies(panel.page, "**/answer"):
        panel.page.keyboard.press("Control+Enter")
        expect_in_sight(panel.page.get_by_text("got no reply"))
    panel.page.get_by_role("link", name="Its notes").click()
    expect(panel.node).to_contain_text("→ The green one")


def test_an_error_goes_with_its_cause(panel, server):
    id = server.start({"Refused": FOREVER})
    panel.visit(f"/missions/{id}")
    panel.expect_state("Refused", "Running")
    refusal = {"code": "closed", "detail": "A check printed this line.\n" * 200 + "Not now."}
    panel.page.route("**/pause", lambda route: route.fulfill(status=409, json=refusal))
    click(panel.button("Pause"))
    expect_in_sight(panel.page.locator(".toast", has_text="Not now."))
    expect_in_sight(panel.button("Dismiss"))
    server.call("POST", f"/v1/missions/{id}/cancel")
    expect(panel.heading).to_contain_text("Cancelled")
    assert not panel.page.get_by_text("Not now.").count()


def test_a_frozen_server_is_noticed_and_takes_no_action(panel, server):
    id = server.start({"Frost": FOREVER})
    panel.visit(f"/missions/{id}")
    point = centre(panel.button("Pause"))
    expect(panel.page.locator(".live")).to_be_visible()
    with frozen(server):
        expect_in_sight(panel.page.get_by_text("Reconnecting"))
        expect(panel.page.locator(".live")).to_be_hidden()
        panel.page.mouse.click(*point)
    assert centre(panel.button("Pause")) == point
    expect(panel.page.get_by_text("Reconnecting")).to_be_hidden()
    assert server.events(id, "paused") == []


def test_a_plan_is_sent_back_approved_followed_up_and_landed(panel, server, tmp_path):
    git(tmp_path, "init", "-qb", "main")
    git(tmp_path, "commit", "-qm", "Begin", "--allow-empty")
    rounds = [*([("split", [step])] for step in ("Dig", "Drill", "Build")), []]
    rounds[0].insert(0, ("await", "shed"))
    plans = {"Shed": rounds, "Build": [[("write", "built")]], "Paint it": [[("write", "painted")]]}
    id = server.start(plans, directory=str(tmp_path), in_place=False, approve_plan=True)
    panel.visit(f"/missions/{id}")
    plan = panel.page.get_by_role("region", name="Plan")
    click(panel.button("Correct"))
    panel.dialog.get_by_role("textbox").fill("No digging.")
    with slow_requests(panel.page, "**/adjust"):
        with panel.page.expect_request("**/adjust"):
            panel.page.keyboard.press("Control+Enter")
        server.release("shed")
        expect(plan).to_be_attached()
    expect_in_sight(panel.dialog.get_by_text("A plan now waits for you"))
    panel.page.keyboard.press("Escape")
    expect_in_sight(plan.get_by_text("Dig"))
    expect(panel.button("Resume")).to_have_count(0)
    click(panel.button("Send back"))
    server.call("POST", f"/v1/missions/{id}/adjust", {"text": "From a terminal."})
    expect(plan).to_contain_text("Drill")
    panel.page.keyboard.press("Control+Enter")
    expect(panel.dialog.get_by_role("alert")).to_contain_text("That plan no longer waits")
    panel.page.keyboard.press("Escape")
    click(panel.button("Send back"))
    expect(panel.dialog.get_by_role("textbox")).to_have_value("No digging.")
    panel.page.keyboard.press("Control+Enter")
    expect_in_sight(plan.get_by_text("Build"))
    click(panel.button("Approve plan"))

    click(panel.button("Follow up"))
    panel.dialog.get_by_role("textbox").fill("Paint it")
    panel.page.keyboard.press("Control+Enter")
    expect(panel.heading).to_contain_text(re.compile("Paint it.*Done"))
    keyboard = panel.page.keyboard
    settled(panel.button("Land")).focus()
    with slow_replies(panel.page, "**/land") as requests:
        keyboard.down("Enter")
        settled(panel.button("Check and merge"))
        keyboard.down("Enter")  # it is held, and repeats
        keyboard.up("Enter")
        expect(panel.button("Check and merge")).to_be_enabled()
    assert requests == []
    click(panel.button("Check and merge"))
    expect(panel.page.locator(".facts")).to_contain_text("Landed onmain")
    expect(panel.button("Land")).to_have_count(0)
    assert (tmp_path / "made.txt").read_text() == "painted"


@pytest.mark.slow_after_first
@pytest.mark.parametrize("action", ["Replan", "Cancel below"])
def test_a_dialog_cancels_no_children_that_came_after_it_opened(panel, server, action):
    old, new = f"Old {action}", f"New {action}"
    rounds = [[("split", [old])], [("split", [new, "Other"])], []]
    id = server.start({action: rounds, old: [[("await", old)]], new: [[("await", "never")]]})
    panel.visit(f"/missions/{id}?node={id}")

    def open_dialog():
        panel.press(action, panel.node)
        for box in panel.dialog.get_by_role("textbox").all():
            box.fill("Leave that.")

    open_dialog()
    server.release(old)
    expect(panel.page.locator("[role=treeitem]", has_text=new)).to_be_attached()
    click(panel.dialog.locator(".danger"))
    expect_in_sight(panel.dialog.get_by_text("It has a new plan by now"))
    assert server.events(id, "failed") == server.events(id, "corrected") == []

    panel.page.keyboard.press("Escape")
    open_dialog()
    click(panel.dialog.locator(".danger"))
    panel.expect_state(new, "Cancelled")


def test_resume_asks_only_for_the_limit_that_was_reached(panel, server):
    id = server.start({"Hurry": FOREVER}, deadline=0.2)
    panel.visit(f"/missions/{id}")
    click(panel.button("Resume", panel.actions))
    expect(panel.dialog.locator("input")).to_have_count(1)
    panel.dialog.get_by_label("Deadline").fill("2h")
    panel.page.keyboard.press("Enter")
    click(panel.button("2h"))
    expect(panel.dialog).to_contain_text(re.compile("Deadline.* of 2h.*Wait for an answer15m"))


def test_a_shared_address_opens_after_the_one_time_link(logged_out, server):
    id = server.start({"Shared": [[]]})
    address = f"{server.url}/#/missions/{id}?node={id}&tab=events"
    logged_out.page.goto(address)
    expect(logged_out.page.get_by_text("mission panel", exact=True)).to_be_visible()
    tab = Panel(logged_out.page.context.new_page())
    tab.page.goto(server.link())
    for each in tab, logged_out:
        expect(each.node.get_by_role("tab", name="Events", selected=True)).to_be_visible()
        assert each.page.url == address

    # A new login replaces the cookie that the first tab knew.
    tab.page.goto(server.link())
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("Missions")
    logged_out.press("Finish")
    logged_out.press("Finish and archive")
    expect(logged_out.heading).to_contain_text("Archived")


def test_rows_name_nodes_and_local_times_and_cut_lists_say_so(panel, server):
    titles = [f"Asker {number}" for number in range(21)]
    plan = "".join(f"- [ ] {title}\n" for title in titles)
    id = server.start(
        {"Crowd": [[]]} | {title: [[("ask", "Well?")]] for title in titles}, plan=plan
    )
    panel.page.get_by_role("searchbox").fill(id[:5].upper())
    expect(panel.page.locator(".missions strong")).to_have_text(["Crowd"])  # the row has moved
    click(panel.page.get_by_text("Crowd", exact=True))
    expect_in_sight(panel.page.get_by_text("21 questions wait for an answer. The first 20 are"))
    expect(panel.row("Asker 0").locator(".note")).to_have_text(
        re.compile(r"until \w+ \d+, [\d:]+$")
    )
    expect(panel.why).to_contain_text('Mission "Crowd" is waiting')
    server.call("POST", f"/v1/missions/{id}/cancel")

    server.start({"Holder": FOREVER}, unit="held")
    panel.visit(f"/missions/{server.start({'Waiter': [[]]}, unit='held')}")
    expect(panel.row("Waiter")).to_contain_text('"Holder" holds a unit')

    server.start({"Newer": [[("crash", "No.")]]})
    panel.visit("/?state=failed&limit=1")
    expect(panel.page.get_by_role("heading", name="Ended")).to_have_text(re.compile(r"1 of \d+$"))
    click(panel.page.get_by_role("link", name="Review", exact=True))
    expect(panel.page).to_have_url(re.compile("/review$"))


def test_a_server_without_agents_offers_the_example_and_nothing_that_it_refuses(
    logged_out, own_server
):
    server = own_server(offers_command=False, PATH="/nonexistent", MISSION_CAPACITY="1")
    panel = logged_out.log_in(server)
    click(panel.button("New mission"))
    expect_in_sight(panel.dialog.get_by_text("No coding agent is installed"))
    expect(panel.dialog.get_by_role("textbox")).to_have_count(0)
    click(panel.button("Run the example", panel.dialog))
    expect(panel.heading).to_contain_text("Survey")
    expect(panel.rows.nth(1)).to_be_attached()


@pytest.mark.slow
def test_a_server_in_the_home_directory_says_so_before_a_goal_is_written(
    logged_out, own_server, tmp_path
):
    (tmp_path / "opencode").touch(0o755)
    here = {"HOME": str(tmp_path), "PATH": str(tmp_path), "MISSION_DIRECTORIES": "[]"}
    panel = logged_out.log_in(own_server(offers_command=False, **here))
    click(panel.button("New mission"))
    expect_in_sight(panel.dialog.get_by_text("your whole home directory"))
    expect(panel.dialog.get_by_role("textbox")).to_have_count(0)
