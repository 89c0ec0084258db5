"""Record the git commit in a wheel, so that the manifests that it writes can name it."""

import os
import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RecordCommit(BuildHookInterface):
    """A build without the repository, such as an image's, takes TRADEWIND_COMMIT."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # the clone's commit changes, so it is asked at run time
            return
        of_clone = runpy.run_path(f"{self.root}/src/tradewind/engine/environment.py")["commit"]
        self._folder = tempfile.TemporaryDirectory()
        file = Path(self._folder.name, "commit.txt")
        file.write_text(os.environ.get("TRADEWIND_COMMIT") or of_clone(), encoding="ascii")
        build_data["force_include"][str(file)] = "tradewind/commit.txt"
