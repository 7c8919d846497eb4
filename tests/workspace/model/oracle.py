"""The promise, checked from the workers' own journal and with none of the engine's code.

What a worker left is on the branch, or is kept and named in the report. And nothing accepted is
undone unless a worker chose to.
"""

import json
import subprocess
from pathlib import Path

from tests.workspace.model.worker import TOKEN, files_in, tokens_in


def violations(place, tree, report):
    done = {node["id"] for node in tree["nodes"] if node["status"] == "done"}
    # What a parent did before it split can land with its children.
    may_land = done | {node["id"] for node in tree["nodes"] if node["children"]}
    made, revived, dropped, submitted, interrupted = set(), set(), {}, {}, {}
    unsure = set()
    for entry in map(json.loads, (place / "journal.jsonl").read_text().splitlines()):
        node = entry["node"]
        if "submitted" in entry:
            submitted[node] = set(entry["submitted"])
        elif "began" in entry:
            unsure |= interrupted.get(node, set())
            interrupted[node] = set(entry["seen"])
        else:
            del interrupted[node]
            made.update(entry["made"])
            revived.update(entry["revived"])
            dropped.setdefault(node, set()).update(entry["dropped"])
    unsure = unsure.union(*interrupted.values())  # a step was killed half done

    def dropped_by(nodes):
        return unsure.union(*(dropped.get(node, ()) for node in nodes))

    project = place / "project"
    on_branch = in_commit(project, report["branch"])
    kept = set()
    for each in (*(u["ref"] for u in report["unmerged"]), *(k["place"] for k in report["kept"])):
        if not each.startswith("refs/"):
            kept |= tokens_in(*files_in(Path(each)))
        for suffix in ("", "^2", "^3") if "/stash/" in each else ("",) * each.startswith("refs/"):
            kept |= in_commit(project, each + suffix)

    accepted = in_commit(project, "main").union(*(submitted.get(node, ()) for node in done))
    removed = set().union(*(dropped.get(node, set()) - submitted.get(node, set()) for node in done))
    found = {
        "lost": made - dropped_by(dropped) - on_branch - kept,
        "undone": accepted - dropped_by(may_land) - on_branch,
        "came back": (removed - revived - unsure) & on_branch,
        "conflict merged": {"markers"} & on_branch,
    }
    return {name: sorted(tokens) for name, tokens in found.items() if tokens}


def in_commit(project, commit):
    archive = subprocess.run(["git", "-C", project, "archive", commit], capture_output=True).stdout
    markers = {"markers"} if b"<<<<<<<" in archive or b".mission-conflicts" in archive else set()
    return markers | {token.decode() for token in TOKEN.findall(archive)}
