"""The panel in Chromium, against one `mission serve` with real command workers."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.server.panel.screen import expect_in_sight, slow_replies

pytestmark = pytest.mark.xdist_group("panel-missions")

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>&amp;'


def split(*titles):
    return [[("split", titles)], []]


def test_a_live_mission_is_followed_and_corrected(panel, server):
    waits = [[("say", "Laying bricks"), ("await", "walls")]]
    id = server.start({"House": [[("await", "site"), ("split", ["Walls", "Roof"])], []]})
    server.plan({"Walls": waits})
    panel.page.get_by_role("link", name="House").click()
    panel.expect_state("House", "Running")
    server.release("site")
    panel.expect_state("Roof", "Done")
    expect(panel.why).to_contain_text("waiting for 1 of its 2 children")

    panel.row("Walls").click()
    expect(panel.tab("Transcript")).to_contain_text("Laying bricks")
    panel.press("Correct", panel.actions)
    panel.dialog.get_by_role("textbox").fill("Paint it blue.")
    panel.press("Send correction")
    expect(panel.tab("Notes")).to_contain_text("Paint it blue.")
    server.release("walls")

    expect(panel.heading).to_contain_text("Done")
    expect(panel.why).to_contain_text("Finished House. Paint it blue.")
    expect(panel.row("House").locator(".attempt")).to_have_count(2)
    panel.press("Finish", panel.actions)
    expect(panel.dialog).to_contain_text("Finished House.")
    panel.press("Finish and archive")
    expect(panel.heading).to_contain_text("Archived")
    assert server.call("GET", f"/v1/missions/{id}")["archived"]


def test_a_failure_is_explained_looked_back_on_and_retried(panel, server):
    lexer = [[("crash", "KeyError: 'token'")], []]
    parser = [[("split", ["Lexer"])], [("crash", "There is no lexer.")], []]
    panel.visit(f"/missions/{server.start({'Parser': parser, 'Lexer': lexer})}")
    expect(panel.heading).to_contain_text("Failed")
    expect(panel.why).to_contain_text(re.compile("Lexer.*KeyError: 'token'"))
    panel.why.get_by_role("link", name="Open that node").click()
    expect(panel.node.get_by_role("heading", name="Attempt 1")).to_contain_text("crashed")
    expect(panel.tab("Prompt")).to_contain_text("Lexer")
    expect(panel.tab("Events")).to_contain_text("reclaimed")

    slider = panel.page.get_by_role("slider")
    slider.fill("1")  # it was dispatched in the commit that created it
    panel.expect_state("Parser", "Running")
    expect(panel.rows).to_have_count(1)
    expect(panel.node).to_contain_text("did not exist yet")
    expect(panel.actions.get_by_role("button")).to_have_text(["Export"])
    panel.page.reload()  # the moment is in the address
    expect(slider).to_have_value("2")
    expect(panel.why).to_contain_text("has been running")

    panel.press("To the end")
    panel.press("Retry from the first cause", panel.why)
    panel.expect_state("Lexer", "Done")
    expect(panel.heading).to_contain_text("Done")


def test_a_question_comes_first_and_is_answered(panel, server):
    server.start({"Choose a store": [[("ask", "SQLite or PostgreSQL?")], []]})
    server.start({"Something newer": [[]]})
    panel.page.get_by_role("region", name="Needs you").get_by_text("Choose a store").click()
    question = panel.questions
    expect(question).to_contain_text("SQLite or PostgreSQL?")
    question.get_by_role("textbox").fill("PostgreSQL")
    expect(panel.row("Choose a store").get_by_title("Waiting for an answer")).to_be_attached()
    panel.press("Answer")
    expect(panel.why).to_contain_text("Finished Choose a store. PostgreSQL")
    expect(question).to_be_hidden()

    panel.visit("/")
    panel.page.get_by_role("searchbox").fill("newer")
    expect(panel.page.locator(".missions strong")).to_have_text(["Something newer"])
    with slow_replies(panel.page, "**/v1/missions?*"):
        panel.page.get_by_role("link", name="Failed", exact=True).click()
        expect(panel.page.locator(".missions")).to_have_count(0)
    expect(panel.page.get_by_text("No mission matches")).to_be_visible()


def test_a_mission_is_started_paused_replanned_and_cancelled(panel, server):
    server.plan({"Voyage": [[("split", ["Sail"])], [("await", "never")]]})
    server.plan({"Sail": [[("await", "never")]]})
    panel.press("New mission")
    panel.dialog.get_by_label("Goal").fill("Voyage\nGo far.")
    worker = panel.dialog.get_by_label("Worker", exact=False).first
    worker.select_option("planned (command)")
    assert worker.bounding_box()["width"] > 250  # enough for its name
    expect_in_sight(panel.dialog.get_by_text("Context, permissions and limits"))
    panel.dialog.get_by_text("Context, permissions and limits").click()
    panel.dialog.get_by_label("Token limit").fill("0")
    panel.dialog.get_by_text("Context, permissions and limits").click()
    panel.press("Start mission")
    expect_in_sight(panel.dialog.get_by_label("Token limit"))
    panel.dialog.get_by_label("Token limit").fill("")
    panel.dialog.get_by_label("Deadline").fill("soonish")
    panel.press("Start mission")
    expect(panel.dialog.get_by_role("alert")).to_contain_text("soonish")
    panel.dialog.get_by_label("Deadline").fill("")
    panel.press("Start mission")
    panel.expect_state("Sail", "Running")

    panel.press("Pause")
    panel.expect_state("Sail", "Paused")
    expect(panel.row("Sail").locator(".wait").last).to_have_text("paused")
    panel.press("Resume", panel.why)
    panel.expect_state("Sail", "Running")
    panel.press("Replan")
    panel.dialog.get_by_role("textbox").fill("Fly instead.")
    panel.press("Cancel below and replan")
    panel.expect_state("Sail", "Cancelled")
    panel.expect_state("Voyage", "Running")

    panel.row("Sail").click()
    expect(panel.node).to_contain_text("Read the result")
    expect(panel.button("Retry")).to_have_count(0)  # its parent runs, and would not see the result
    panel.press("Cancel")
    panel.press("Go back")
    expect(panel.heading).to_contain_text("Running")
    panel.press("Cancel")
    panel.press("Cancel mission")
    expect(panel.heading).to_contain_text("Cancelled")
    panel.press("Delete")
    panel.press("Delete mission")
    expect(panel.page.get_by_role("heading", level=1)).to_have_text("Missions")
    assert not server.call("GET", "/v1/missions?search=Voyage&archived=true")


def test_an_export_opens_as_an_incident(panel, server, tmp_path):
    id = server.start({"Night": split("Dusk"), "Dusk": [[("crash", "The lamp broke.")]]})
    panel.visit(f"/missions/{id}")
    expect(panel.heading).to_contain_text("Done")
    panel.press("Export")
    with panel.page.expect_download() as download:
        panel.press("Download")
    export = download.value.path().read_bytes()
    server.call("DELETE", f"/v1/missions/{id}")

    panel.visit("/incidents")
    for name, content in ("edited", export.replace(b"lamp", b"lump")), ("whole", export):
        (tmp_path / name).write_bytes(content)
    panel.page.get_by_label("Choose a file").set_input_files(tmp_path / "edited")
    expect(panel.page.get_by_role("alert")).to_contain_text("it was edited")
    panel.page.get_by_label("Choose a file").set_input_files(tmp_path / "whole")
    panel.expect_state("Dusk", "Failed")
    expect(panel.why).to_contain_text("The lamp broke.")
    expect(panel.actions.get_by_role("button")).to_have_count(0)
    panel.page.get_by_role("slider").fill("2")
    panel.expect_state("Night", "Running")
    assert not server.call("GET", "/v1/missions?search=Night&archived=true")


def test_markup_stays_text(panel, server, tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "Begin", "--allow-empty"], check=True)
    root, child = f"Root {MARKUP}", f"Child {MARKUP}"
    plans = {root: split(child), child: [[("say", f"Said {MARKUP}"), ("write", f"Made {MARKUP}")]]}
    id = server.start(plans, directory=str(tmp_path), in_place=False)
    injected = panel.page.locator("main img, main b:text-is('bold')")
    expect(panel.page.get_by_text(root, exact=True)).to_be_visible()
    expect(injected).to_have_count(0)

    panel.visit(f"/missions/{id}")
    # A result is Markdown, in which an entity stands for its character.
    expect(panel.why).to_contain_text(f"Finished {root}.".replace("&amp;", "&"))
    expect(panel.page).to_have_title(f"{root} · mission")
    panel.row(child).click()
    for tab, text in {
        "Why": "Child <img",
        "Prompt": child,
        "Notes": child.replace("&amp;", "&"),
        "Result": f"Finished {child}.".replace("&amp;", "&"),
        "Transcript": f"Said {MARKUP}",
        "Diff": f"Made {MARKUP}",
        "Events": "Child <img",
    }.items():
        expect(panel.tab(tab)).to_contain_text(text)
        expect(injected).to_have_count(0)


def test_a_mission_leads_with_changes_to_its_check(panel, server, tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    (tmp_path / "test_a.py").write_text("assert False\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Begin"]):
        subprocess.run([*git, *words], check=True)
    command = "rm test_a.py; touch mission.toml; echo test_a.py: because it is obsolete"
    id = server.start({"Tidy": []}, command=command, directory=str(tmp_path), in_place=False)
    expect(panel.page.get_by_text("Done, with 1 changed check file")).to_be_visible()

    panel.visit(f"/missions/{id}")
    caveats = panel.page.get_by_role("region", name="Caveats")
    expect(caveats).to_contain_text("test_a.py (deleted). Its worker says: because it is obsolete")
    panel.row("Tidy").click()
    expect(panel.tab("Diff")).to_contain_text(re.compile("obey these after a merge.*mission.toml"))


def test_the_keyboard_reaches_every_node_and_tab(panel, server):
    id = server.start({"Book": split("One", "Two"), "One": split("Page")})
    panel.visit(f"/missions/{id}")
    expect(panel.heading).to_contain_text("Done")
    tree, keyboard = panel.page.get_by_role("tree"), panel.page.keyboard
    for key in "Home", "ArrowDown", "ArrowLeft":
        tree.press(key)
    expect(panel.row("One")).to_have_attribute("aria-expanded", "false")
    expect(panel.row("Page")).to_have_count(0)
    for key in "ArrowRight", "ArrowRight", "Enter":
        keyboard.press(key)
    expect(tree).to_have_attribute("aria-activedescendant", panel.row("Page").get_attribute("id"))
    expect(panel.node.get_by_role("heading", name="Page")).to_be_visible()
    panel.node.get_by_role("tab", name="Why").press("ArrowLeft")
    expect(panel.node.get_by_role("tab", name="Events", selected=True)).to_be_focused()
    keyboard.press("Escape")
    expect(panel.node).to_be_hidden()
    expect(tree).to_be_focused()


def test_every_page_fits_a_phone(panel, server):
    id = server.start({"Long" * 40: split("Wide " * 30)})
    panel.page.set_viewport_size({"width": 360, "height": 740})
    for path, sign in {
        f"/missions/{id}": ".outcome",
        f"/missions/{id}?node={id}": ".attempts",
        "/analytics": ".plot",
        "/": ".missions",
    }.items():
        panel.visit(path)
        expect(panel.page.locator(sign).first).to_be_visible()
        assert panel.page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_a_link_works_once_and_a_reader_is_offered_no_action(logged_out, server):
    page, link = logged_out.page, server.link()
    id = server.start({"Watched": [[("await", "never")]]})
    page.goto(link)
    logged_out.press("Log out")
    expect(page.get_by_text("mission panel", exact=True)).to_be_visible()
    assert "login" not in page.url
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("used")

    page.goto(f"{server.url}/#/missions/{id}")
    token = server.mission.json("owners", "add", "auditor", "--sees-all")["token"]
    page.get_by_label("token").fill(token)
    logged_out.press("Log in")
    logged_out.expect_state("Watched", "Running")
    expect(logged_out.actions.get_by_role("button")).to_have_text(["Export"])


def test_the_page_recovers_when_the_engine_is_killed_and_started_again(panel, server):
    id = server.start({"Marathon": [[("await", "finish")]]})
    panel.visit(f"/missions/{id}")
    panel.expect_state("Marathon", "Running")
    server.mission.kill_engine()
    expect(panel.page.get_by_text("Reconnecting")).to_be_visible()
    second = server.mission.serve(port=server.url.rpartition(":")[2])
    expect(panel.page.get_by_text("Reconnecting")).to_be_hidden()
    expect(panel.row("Marathon").get_by_title("Attempt 1: restart")).to_be_attached()
    panel.press("Pause")  # the login has survived
    panel.press("Resume", panel.actions)
    server.release("finish")
    expect(panel.why).to_contain_text("Finished Marathon.")

    second.terminate()  # with the page's request open
    assert second.wait(60) == 0
    assert "Traceback" not in second.log.read_text()
