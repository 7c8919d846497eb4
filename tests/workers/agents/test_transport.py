import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mission_es.workers.agents.transport import MAX_STRING_BYTES, AgentTransport

NEXT = {"jsonrpc": "2.0", "method": "next"}


async def received(data, limit=2**16):
    reader, messages, strays = asyncio.StreamReader(limit), [], []
    wire = AgentTransport(reader, None, strays.append)

    async def feed():
        for start in range(0, len(data), limit + 1):
            reader.feed_data(data[start : start + limit + 1])
            await asyncio.sleep(0)
        reader.feed_eof()

    feeding = asyncio.create_task(feed())
    while message := await wire.receive():
        messages.append(message)
    await feeding
    return messages, strays


def lines(*messages):
    return "".join(json.dumps(message) + "\n" for message in messages).encode()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.dictionaries(st.text('"\\é\na'), st.lists(st.text('"\\é\n{,'))), st.integers(1, 9))
def test_a_message_is_the_same_wherever_its_line_is_broken(params, limit):
    message = {"jsonrpc": "2.0", "params": params}
    assert asyncio.run(received(lines(message, NEXT), limit)) == ([message, NEXT], [])


async def test_a_request_with_a_huge_string_can_still_be_answered():
    params = {"content": "x" * (MAX_STRING_BYTES + 1), "path": "big.txt"}
    [request, following], _ = await received(lines({"jsonrpc": "2.0", "p": params, "id": 7}, NEXT))

    assert (request["id"], request["p"]["path"], following) == (7, "big.txt", NEXT)
    assert request["p"]["content"] == "[131,073 bytes left out]"


@pytest.mark.parametrize(
    "junk", [b"Loading...", b"[1]", b"\xff", b"[" * 100_000, b"0," * 2_000_000], ids=len
)
async def test_a_line_that_is_no_message_is_set_aside(junk):
    messages, [stray] = await received(junk + b"\n" + lines(NEXT))
    assert messages == [NEXT] and len(stray) < 3_000_000
