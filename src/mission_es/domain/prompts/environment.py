"""What a prompt says of the worker's surroundings: what it may do, and how the trial went."""

from mission_es.domain import access
from mission_es.domain.prompts import guidance
from mission_es.domain.state import Mission, Node
from mission_es.domain.text import one_line, truncate

MAX_ALLOWED_TEXT = 4_000
MAX_TRIAL_OUTPUT = 1_500

_SANDBOX = (
    "You are in a sandbox. It can write only to your working directory, /tmp and an empty home "
    "directory. It lacks the owner's other files and secrets, and the network but for its own "
    "loopback."
)
_OVERLAYS = "A dependency directory can be emptied, but not removed."
_IN_PLACE = "Git is read-only there: don't commit."
_ASK = "If the work needs more, such as a package index, ask the owner with {}."
_BEYOND = "Anything else waits for the owner's yes, and may be denied."
_LEVELS = {
    "edit": (
        "Without asking, you may read and edit files in your working directory, run the check, and "
        "use `rm`, `mv`, `cp`, `mkdir`, `git mv`, `git status`, `git diff` and filters such as "
        f"`tail` there. {_BEYOND}"
    ),
    "read-only": f"You may read files in your working directory. {_BEYOND}",
}
_PLAIN_COMMANDS = (
    "A command may take further arguments, but no variables, substitutions or redirections."
)


def rules(node: Node) -> str:
    """What the worker may do. Empty if nothing restricts it."""
    worker = node.worker_of(node.attempts[-1])
    can_ask = node.mission.limits.answer_within_ms > 0 and not node.mission.owner_away
    is_asked = worker.permissions == "read-only" or not worker.sandbox
    sentences = [
        _LEVELS.get(worker.permissions or "", "") if is_asked else "Run any command there."
    ]
    if worker.sandbox:
        ask = guidance.calls(worker.kind).request_access if can_ask else ""
        edits = access.targets((*worker.allow, *node.mission.access), "edit")
        has_copy = node.mission.created.workspace or node.mission.created.synced_copy
        may_commit = has_copy or any(".git" in e.split("/") for e in edits)
        git = "" if may_commit else _IN_PLACE
        overlays = _OVERLAYS if node.mission.created.workspace else ""
        sentences = [_SANDBOX, overlays, *sentences, git, ask and _ASK.format(ask)]
    elif sentences[0]:
        sentences.append(_PLAIN_COMMANDS)
    else:
        return ""
    if allowed := ", ".join(f"`{entry}`" for entry in (*worker.allow, *node.mission.access)):
        sentences.append(f"Allowed in advance: {truncate(allowed, MAX_ALLOWED_TEXT)}")
    text = " ".join(filter(None, sentences))
    return text if can_ask else text.replace(_BEYOND, "Anything else is denied.")


def trial(mission: Mission) -> str:
    """Empty unless the check is known to have failed before any work was done."""
    seen = mission.trial and mission.trial.evidence
    if not seen:
        return ""
    output = (seen.output or "")[-MAX_TRIAL_OUTPUT:].splitlines()
    return "\n".join(
        [
            "The mission's check did not pass on the commit that the mission started from, so that "
            "is no fault of yours. It must pass all the same before the mission is done.",
            *(f"> {line}" for line in (one_line(seen.error or "", 500), *output)),
        ]
    )
