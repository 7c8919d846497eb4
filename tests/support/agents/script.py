"""What a scripted model is asked, and what it can answer, in no provider's format."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Request:
    """One call of the model. A message is (role, text); a role is user, assistant or tool."""

    messages: list[tuple[str, str]]
    tools: list[str]
    body: dict = field(repr=False)

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)

    def said_by(self, role):
        return [text for speaker, text in self.messages if speaker == role]


@dataclass(frozen=True)
class Say:
    """End the turn with a message."""

    text: str


class Call:
    """Call a tool, named by the end of its name: each agent prefixes MCP tools its own way."""

    def __init__(self, tool, /, **arguments):
        self.tool = tool
        self.arguments = arguments

    def resolve(self, offered):
        name = next((name for name in offered if name.endswith(self.tool)), self.tool)
        return name, self.arguments


class Shell(Call):
    """Run a command with whichever shell tool the agent has."""

    def __init__(self, command):
        super().__init__("shell", command=command)

    def resolve(self, offered):
        if "exec_command" in offered:
            return "exec_command", {"cmd": self.arguments["command"]}
        name = next(name for name in ("bash", "Bash", "run_shell_command") if name in offered)
        return name, {**self.arguments, "description": "Run a command"}


class Write(Call):
    """Write a file with whichever tool the agent has."""

    def __init__(self, path, text):
        super().__init__("write", path=str(path), text=text)

    def resolve(self, offered):
        path, text = self.arguments["path"], self.arguments["text"]
        if "write" in offered:
            return "write", {"filePath": path, "content": text}
        if "exec_command" in offered:
            lines = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
            return "exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}
        name = "Write" if "Write" in offered else "write_file"
        return name, {"file_path": path, "content": text}


class Read(Call):
    """Read a file with whichever tool the agent has."""

    def __init__(self, path):
        super().__init__("read", path=str(path))

    def resolve(self, offered):
        path = self.arguments["path"]
        if "read" in offered:
            return "read", {"filePath": path}
        if "exec_command" in offered:
            return "exec_command", {"cmd": f"cat {path}"}
        return "Read" if "Read" in offered else "read_file", {"file_path": path}


@dataclass(frozen=True)
class Fail:
    """Answer with an HTTP error."""

    status: int
    message: str
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Hang:
    """Never answer."""


@dataclass(frozen=True)
class Stall:
    """Begin a message, and never finish it."""

    text: str


@dataclass(frozen=True)
class Billed:
    """A reply with a usage of its own."""

    reply: object
    usage: object


def note(analysis):
    return Call("note_mission", analysis=analysis)


def decompose(*children):
    return Call("decompose_mission", children=list(children))


def submit(result):
    return Call("submit_mission", result=result)
