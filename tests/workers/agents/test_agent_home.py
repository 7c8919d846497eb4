import json
from pathlib import Path

import pytest

from mission_es.workers.agents.agent_home import AgentHome
from mission_es.workers.agents.presets import PRESETS

OWNERS = """{  // comments are allowed
  "model": {"name": "mine"}, "tools": {"exclude": ["glob"]}, "proxy": "http://proxy.example"
}"""


@pytest.mark.parametrize("confined", [True, False])
def test_geminis_preset_joins_a_copy_of_the_owners_settings(tmp_path, confined):
    (owners := tmp_path / "home/.gemini").mkdir(parents=True)
    (owners / "settings.json").write_text(OWNERS)
    (owners / "GEMINI.md").write_text("Be brief.")
    home = AgentHome(PRESETS["gemini"], {}, owners.parent, tmp_path / "node")

    for _ in range(2):  # once for each round
        if confined:
            folder = home.provide()[0].source
        else:
            folder = Path(home.provide_unconfined()["GEMINI_CLI_HOME"], ".gemini")

    settings = json.loads((folder / "settings.json").read_text())
    assert settings["model"]["name"] == "mine"
    assert settings["model"]["disableLoopDetection"]
    assert settings["tools"]["exclude"][:2] == ["glob", "invoke_agent"]
    assert settings["proxy"] == "http://proxy.example"
    assert len(settings["hooks"]["BeforeModel"]) == 1
    assert (folder / "GEMINI.md").read_text() == "Be brief."
    assert (owners / "settings.json").read_text() == OWNERS
