"""`python -m tools.reference [DEMO]`. The page of variables needs the root of `tradewind demo`."""

import sys
from pathlib import Path

from tools.reference import commands, settings

folder = Path(__file__).parents[2] / "docs/reference"
(folder / "commands.md").write_text(commands.text(), encoding="utf-8")
(folder / "settings.md").write_text(settings.text(), encoding="utf-8")
for demo in sys.argv[1:]:
    from tools.reference import variables

    (folder / "variables.md").write_text(variables.text(demo), encoding="utf-8")
