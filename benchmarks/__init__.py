"""Timings against baselines. A module with `run() -> Iterable[Row]` is a benchmark."""

import os
import tempfile
from pathlib import Path

from dotenv import load_dotenv

load_dotenv(Path(__file__).parents[1] / ".ci" / "loopback.env", override=True)
_scratch = tempfile.TemporaryDirectory(prefix="tradewind-benchmarks-")
os.environ["PREFECT_HOME"] = f"{_scratch.name}/prefect"
for _name in ("PREFECT_API_URL", "PREFECT_API_KEY", "PREFECT_PROFILE", "AWS_PROFILE"):
    os.environ.pop(_name, None)
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
