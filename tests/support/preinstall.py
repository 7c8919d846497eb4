"""Install the largest programs that the tests need, which they would otherwise wait for.

It runs while .venv is being made, so it may import only the standard library.
"""

from tests.support.agent_packages import install
from tests.support.tools import bubblewrap, chromium_program

if __name__ == "__main__":
    bubblewrap()
    chromium_program()
    for agent in ("claude", "opencode"):
        install(agent)
