"""The providers' wire formats: each reads a request and streams one reply.

`OPENING_EVENTS` is how many of its events come before the end of the reply.
"""

import json
import uuid
from dataclasses import dataclass

from .script import Request, Say


@dataclass(frozen=True)
class Usage:
    """What one call is billed for. `input` includes `cached`, and `output` includes `thought`."""

    input: int = 1000
    output: int = 100
    cached: int = 0
    thought: int = 0

    @property
    def total(self):
        return self.input + self.output


TOTAL_TOKENS = Usage().total


def dialect_for(path):
    endings = {
        "/chat/completions": ChatCompletions,
        "/messages": AnthropicMessages,
        "/responses": Responses,
        "enerateContent": Gemini,
    }
    return next((dialect for end, dialect in endings.items() if path.endswith(end)), None)


def _text(content):
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"


class ChatCompletions:
    OPENING_EVENTS = 1

    @staticmethod
    def read(body):
        messages = []
        for message in body["messages"]:
            calls = json.dumps(message["tool_calls"]) if message.get("tool_calls") else ""
            messages.append((message["role"], _text(message.get("content")) + calls))
        return Request(messages, [tool["function"]["name"] for tool in body.get("tools", [])], body)

    @staticmethod
    def events(reply, request, billed):
        if isinstance(reply, Say):
            delta, reason = {"content": reply.text}, "stop"
        else:
            name, arguments = reply.resolve(request.tools)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        chunk = {"id": _new_id("chat"), "object": "chat.completion.chunk", "model": "mock"}
        yield {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
        yield {
            **chunk,
            "choices": [{"index": 0, "delta": {}, "finish_reason": reason}],
            "usage": {
                "prompt_tokens": billed.input,
                "prompt_tokens_details": {"cached_tokens": billed.cached},
                "completion_tokens": billed.output,
                "completion_tokens_details": {"reasoning_tokens": billed.thought},
                "total_tokens": billed.total,
            },
        }


class AnthropicMessages:
    OPENING_EVENTS = 3

    @staticmethod
    def read(body):
        messages = []
        for message in body["messages"]:
            role, content = message["role"], message["content"]
            if role == "assistant" or isinstance(content, str):
                messages.append(
                    (role, content if isinstance(content, str) else json.dumps(content))
                )
                continue
            for block in content:
                if block["type"] == "tool_result":
                    messages.append(("tool", _text(block.get("content"))))
                else:
                    messages.append((role, block.get("text", "")))
        return Request(messages, [tool["name"] for tool in body.get("tools", [])], body)

    @staticmethod
    def events(reply, request, billed):
        if isinstance(reply, Say):
            block, reason = {"type": "text", "text": ""}, "end_turn"
            delta = {"type": "text_delta", "text": reply.text}
        else:
            name, arguments = reply.resolve(request.tools)
            block = {"type": "tool_use", "id": _new_id("toolu"), "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
            reason = "tool_use"
        message = {
            "id": _new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": request.body["model"],
            "content": [],
            "usage": {
                "input_tokens": billed.input - billed.cached,
                "cache_read_input_tokens": billed.cached,
                "output_tokens": 0,
            },
        }
        yield {"type": "message_start", "message": message}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": {"output_tokens": billed.output},
        }
        yield {"type": "message_stop"}


class Responses:
    OPENING_EVENTS = 2

    @staticmethod
    def read(body):
        messages = []
        for item in body["input"]:
            if item.get("type") == "function_call":
                messages.append(("assistant", json.dumps(item)))
            elif item.get("type") == "function_call_output":
                messages.append(("tool", _text(item["output"])))
            elif "role" in item:
                messages.append((item["role"], _text(item.get("content"))))
        tools = []
        for tool in (tool for part in (body, *body["input"]) for tool in part.get("tools") or []):
            grouped = [f"{tool['name']}/{inner['name']}" for inner in tool.get("tools", [])]
            tools += grouped or [tool.get("name", tool["type"])]
        return Request(messages, tools, body)

    @staticmethod
    def events(reply, request, billed):
        if isinstance(reply, Say):
            content = [{"type": "output_text", "text": reply.text}]
            item = {"type": "message", "role": "assistant", "content": content}
        else:
            name, arguments = reply.resolve(request.tools)
            namespace, _, name = name.rpartition("/")
            item = {
                "type": "function_call",
                "call_id": _new_id("call"),
                "namespace": namespace or None,
                "name": name,
                "arguments": json.dumps(arguments),
            }
        response = {"id": _new_id("resp")}
        usage = {
            "input_tokens": billed.input,
            "input_tokens_details": {"cached_tokens": billed.cached},
            "output_tokens": billed.output,
            "output_tokens_details": {"reasoning_tokens": billed.thought},
            "total_tokens": billed.total,
        }
        yield {"type": "response.created", "response": response}
        yield {"type": "response.output_item.done", "item": {"id": _new_id("item"), **item}}
        yield {"type": "response.completed", "response": {**response, "usage": usage}}


class Gemini:
    OPENING_EVENTS = 0

    @staticmethod
    def read(body):
        messages = []
        for content in body["contents"]:
            if content["role"] == "model":
                messages.append(("assistant", json.dumps(content["parts"])))
                continue
            for part in content["parts"]:
                if "functionResponse" in part:
                    messages.append(("tool", json.dumps(part["functionResponse"])))
                else:
                    messages.append(("user", part.get("text", "")))
        groups = [tool.get("functionDeclarations", []) for tool in body.get("tools", [])]
        return Request(messages, [tool["name"] for group in groups for tool in group], body)

    @staticmethod
    def events(reply, request, billed):
        if isinstance(reply, Say):
            part = {"text": reply.text}
        else:
            name, arguments = reply.resolve(request.tools)
            part = {"functionCall": {"name": name, "args": arguments}}
        yield {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": billed.input,
                "cachedContentTokenCount": billed.cached,
                "candidatesTokenCount": billed.output - billed.thought,
                "thoughtsTokenCount": billed.thought,
                "totalTokenCount": billed.total,
            },
        }
