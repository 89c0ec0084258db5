"""Accuracy against independent truth. A module with `run() -> Iterable[Row]` is an experiment."""

import os
from pathlib import Path

from dotenv import load_dotenv

load_dotenv(Path(__file__).parents[1] / ".ci" / "loopback.env", override=True)
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
