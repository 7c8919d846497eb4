"""A test's handle on the fake agent."""

import json
import shlex
import sys
from pathlib import Path

from .script import Call


class FakeAgent:
    """Plays `steps` on a prompt that holds `cue`; of several such cues, the one given last.

    A step is a `Call` of a mission tool, or a tuple that names a `do_` method in fake.py and its
    arguments. `can` is what the agent advertises: any of http, resume, load and steer.
    """

    def __init__(self, directory, can=("http", "resume")):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.command = [
            sys.executable,
            "-I",
            str(Path(__file__).with_name("fake.py")),
            str(directory),
        ]
        self._script = {"can": can, "cues": {}, "errors": {}}
        self._save()

    def profile(self, **changes):
        """For `agents` in the settings."""
        allow = [f"edit:{self.directory}", *changes.pop("allow", ())]  # its script and its records
        return {"command": shlex.join(self.command), "allow": allow, **changes}

    def can(self, *abilities):
        self._script["can"] = abilities
        self._save()

    def on(self, cue, *steps):
        self._script["cues"][cue] = [
            ("call", step.tool, step.arguments) if isinstance(step, Call) else step
            for step in steps
        ]
        self._save()

    def refuse(self, method, code, message):
        self._script["errors"][method] = (code, message)
        self._save()

    def seen(self, what):
        """What the agent has received or done so far: a method's name, or a record of its own."""
        path = self.directory / "seen.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [entry for entry in map(json.loads, lines) if entry["what"] == what]

    @property
    def prompts(self):
        return [entry["prompt"][0]["text"] for entry in self.seen("session/prompt")]

    def _save(self):
        draft = self.directory / "draft.json"
        draft.write_text(json.dumps(self._script))
        draft.replace(self.directory / "script.json")
