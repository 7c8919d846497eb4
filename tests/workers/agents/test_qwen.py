import asyncio
import json
from types import SimpleNamespace

from mission_es.workers.agents import qwen
from tests.support.processes import until


def call(error=None):
    name = "qwen-code.api_error" if error else "qwen-code.api_response"
    event = {"event.name": name, "error_message": error}
    return json.dumps({"systemPayload": {"uiEvent": event}}) + "\n"


async def test_this_rounds_temporary_errors_are_retries_until_an_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(qwen, "POLL_S", 0.01)
    (chats := tmp_path / "projects/shop/chats").mkdir(parents=True)
    (chats / "ours.jsonl").write_text(earlier := call("503 In an earlier round"))
    calls, seen = qwen.FailedCalls({".qwen": tmp_path}, "ours"), []
    retries = SimpleNamespace(clear=lambda: seen.append("answered"))

    (chats / "another.jsonl").write_text(call("429 The owner's own"))
    later = call("400 The prompt is too long") + call("429 Slow down") + call()
    (chats / "ours.jsonl").write_text(earlier + later)
    observer = SimpleNamespace(retrying=seen.append, retries=retries)
    following = asyncio.create_task(calls.follow(observer))
    await until(lambda: "answered" in seen)
    following.cancel()
    assert seen == ["429 Slow down", "answered"]
