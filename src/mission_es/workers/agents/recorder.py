"""What an agent said and did: its transcript, and the evidence for a round that goes wrong."""

import asyncio
from typing import Any

from mission_es.domain.text import one_line
from mission_es.domain.values import Evidence
from mission_es.processes.masking import Secrets
from mission_es.processes.output import Lines, OutputTail, chunks
from mission_es.processes.supervised import evidence
from mission_es.processes.transcript import Transcript
from mission_es.processes.tree import Exit
from mission_es.workers.agents.calls import ToolCall

MAX_EVIDENCE_CHARACTERS = 2_000


class AgentRecorder:
    def __init__(self, transcript: Transcript, secrets: Secrets) -> None:
        self._transcript = transcript
        self._mask = secrets.mask
        self._speaking = "message"
        self._speech = Lines()
        self._other_output = OutputTail()
        self.last_call: ToolCall | None = None
        self.last_words = ""
        """The end of what it has said since its last prompt or tool call."""

    def write(self, kind: str, text: str, **details: Any) -> None:
        self.end_speech()
        self._transcript.write(kind, text, **details)

    def speech(self, kind: str, chunk: str) -> None:
        """Chunks are joined into lines, so that they read well and no secret is split."""
        if kind != self._speaking:
            self.end_speech()
            self._speaking = kind
        if kind == "message":
            self.last_words = self._mask(self.last_words + chunk)[-MAX_EVIDENCE_CHARACTERS:]
        if lines := self._speech.feed(chunk.encode(errors="replace")):
            self._transcript.write(kind, lines)

    def end_speech(self) -> None:
        if rest := self._speech.feed(b""):
            self._transcript.write(self._speaking, rest)

    def other_output(self, text: str, kind: str = "stdout") -> None:
        """Output that is no part of the protocol."""
        if text.strip():
            self._transcript.write(kind, text)
            self._other_output.add(self._mask(text))

    async def read_errors(self, stream: asyncio.StreamReader) -> None:
        lines = Lines()
        async for chunk in chunks(stream):
            self.other_output(lines.feed(chunk), "stderr")
        self.other_output(lines.feed(b""), "stderr")

    def evidence(self, error: str | None = None, ending: Exit | None = None) -> Evidence:
        """The evidence for a failed round.

        Standard error is always included, but gives the cause only if the agent has exited: a
        running agent logs harmless errors there.
        """
        error = error and self._mask(error)
        seen = evidence(self._other_output, ending, error)
        call = self.last_call and one_line(self._mask(str(self.last_call)), MAX_EVIDENCE_CHARACTERS)
        return Evidence.model_validate(
            seen.model_dump()
            | {
                "error": seen.error if ending else error,
                "output": "\n".join(filter(None, (seen.output, self.last_words.strip()))) or None,
                "last_tool_call": call,
            }
        )
