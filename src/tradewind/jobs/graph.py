"""The one job graph: `plan` prints it and the flows run it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tradewind.cmip6 import Inventory, Request
from tradewind.config import Config
from tradewind.errors import TradewindError
from tradewind.jobs import enso, feedback, pacemaker
from tradewind.jobs.job import Job
from tradewind.sources import Ingest


@dataclass
class Graph:
    ingests: dict[str, Ingest] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    """Each comes after those that it reads."""
    broken: dict[str, str] = field(default_factory=dict)
    """Why a study or source could not be laid out. The others run without it."""
    left_out: list[str] = field(default_factory=list)

    def add(self, ingest: Ingest) -> str:
        self.ingests[ingest.name] = ingest
        return ingest.name


def build(config: Config, find_runs: Callable[[Request], Inventory]) -> Graph:
    """The studies' jobs, and the CMIP6 datasets that they read."""
    graph = Graph()
    if config.pacemaker:
        graph.jobs += pacemaker.jobs(config.pacemaker)
    for name, study in (("enso", enso), ("feedback", feedback)):
        if settings := getattr(config, name):
            left_out = []
            try:
                inventory = find_runs(study.request(settings))
                left_out = inventory.left_out
                graph.jobs += study.jobs(settings, inventory, graph.add)
            except TradewindError as error:
                graph.broken[name] = str(error)
            graph.left_out += left_out
    return graph
