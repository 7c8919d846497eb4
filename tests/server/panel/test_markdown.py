"""Markdown as a tree of harmless elements."""

import pytest

from mission_es.server.panel.markdown import parse


def elements(nodes):
    for node in nodes:
        if not isinstance(node, str):
            yield node
            yield from elements(node[2])


def words(nodes):
    return "".join(node if isinstance(node, str) else words(node[2]) for node in nodes)


def test_the_usual_marks_become_elements():
    tree = parse("# Done\n\n- **a**\n- `b`\n\n3. ~~c~~\n\n|x|\n|-|\n|y|\n\n```py\n1 < 2\n```\nd\ne")
    assert " ".join(tag for tag, *_ in elements(tree)) == (
        "h5 ul li strong li code ol li s table thead tr th tbody tr td pre p br"
    )
    assert words(tree) == "Doneabcxy1 < 2de"


@pytest.mark.parametrize(
    ("text", "shown", "linked"),
    [
        ("<img src=x onerror=alert(1)>", "<img src=x onerror=alert(1)>", []),
        ("[a](javascript:alert(1))", "[a](javascript:alert(1))", []),
        ("[a](src/é.py)", "a (src/é.py)", []),
        ("[a](#login=code)", "a (#login=code)", []),
        ("[a](//example.org)", "a (//example.org)", []),
        ("[a](vscode://file/x)", "a (vscode://file/x)", []),
        ("![a](https://example.org/a.png)", "[image: a]", ["https://example.org/a.png"]),
        ('[a](HTTPS://example.org "Elsewhere")', "a", ["HTTPS://example.org"]),
    ],
)
def test_nothing_is_loaded_and_only_web_addresses_are_linked(text, shown, linked):
    tree = parse(text)
    assert words(tree) == shown
    assert {tag for tag, *_ in elements(tree)} <= {"p", "a", "span"}
    links = [attributes for tag, attributes, _ in elements(tree) if tag == "a"]
    assert [each["href"] for each in links] == [each["title"] for each in links] == linked


@pytest.mark.parametrize("depth", [15, 24, 25, 26, 49, 50, 3_000])
@pytest.mark.parametrize("mark", ["> ", "- ", "**"])
def test_deep_nesting_loses_no_word(mark, depth):
    assert "kept" in words(parse(f"{mark * depth}kept{mark * depth}"))


@pytest.mark.parametrize(
    "text",
    [
        "Delete pkg/__init__.py, and __main__?",
        "src/*/test_*.py or **/*.pyc, 2*3*4",
        "[P1]: price.py",
        "| run | to |\n|-|-|\n| make || rm -r out | build |",
    ],
)
def test_what_only_looks_like_a_mark_is_not_dropped(text):
    assert words(parse(text)) == text


def test_a_text_that_would_grow_a_thousandfold_stays_as_written():
    text = ("|a" * 100 + "\n" + "|-" * 100 + "\n" + "a\n" * 100 + "\n") * 150
    assert parse(text) == [("pre", {}, [text])]
