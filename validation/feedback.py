"""The feedback monitor on six real models, in synthetic worlds, and under a true null."""

from collections.abc import Iterator

from validation import feedback_models, feedback_worlds
from validation.harness import Row, workspace


def run() -> Iterator[Row]:
    """Run the three experiments. Training takes nearly all the time."""
    with workspace("feedback") as folder:
        yield from feedback_models.rows(folder)
    yield from feedback_worlds.world_rows()
    yield from feedback_worlds.weakening_rows()
