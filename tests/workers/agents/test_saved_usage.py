import json

from mission_es.config.settings import MissionSettings
from mission_es.workers.agents import presets
from mission_es.workers.agents.claude_usage import Rates
from mission_es.workers.agents.saved_usage import SavedUsage
from mission_es.workers.agents.tokens import Tokens


def call(id):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 100, "output_tokens": 1}
    return json.dumps({"message": {"id": id, "model": "m", "usage": usage}}) + "\n"


def test_only_new_whole_calls_of_the_conversation_count_and_each_once(tmp_path):
    (history := tmp_path / "projects/shop").mkdir(parents=True)
    (ours := history / "ours.jsonl").write_text(call("earlier"))
    (tmp_path / "rates").write_text('{"m": 0.01}')
    agent = presets.resolve("claude", MissionSettings())
    usage = SavedUsage(agent, {".claude": tmp_path}, "ours", Rates(tmp_path / "rates"))

    (history / "another.jsonl").write_text(call("the owner's own"))
    (history / "ours-link.jsonl").symlink_to(history / "another.jsonl")
    with ours.open("a", buffering=1) as file:
        file.write(call("one") * 2 + "not JSON\n[]\n" + call("two")[:20])
        file.flush()
        assert usage.read() == (Tokens(10, 100, 1), 0.25)
        file.write(call("two")[20:])
    assert usage.read() == (Tokens(20, 200, 2), 0.5)
