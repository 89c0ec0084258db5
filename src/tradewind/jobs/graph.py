"""The one job graph: `plan` prints it and the flows run it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from tradewind.cmip6 import Inventory, Request
from tradewind.config import Config
from tradewind.errors import explain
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


def build(
    config: Config, find_runs: Callable[[Request], Inventory], datasets: Collection[str] = ()
) -> Graph:
    """The studies' jobs, and the CMIP6 datasets that they read. `datasets` are the sources'."""
    graph = Graph()
    found: list[Inventory] = []

    def search(request: Request) -> Inventory:
        found.append(find_runs(request))
        return found[-1]

    studies: dict[str, Callable[[Any], list[Job]]] = {
        "pacemaker": lambda settings: pacemaker.jobs(settings, datasets),
        "enso": lambda settings: enso.jobs(settings, search(enso.request(settings)), graph.add),
        "feedback": lambda settings: feedback.jobs(settings, search, graph.add),
    }
    for name, jobs in studies.items():
        if settings := getattr(config, name):
            try:
                graph.jobs += jobs(settings)
            except Exception as error:  # a plug-in or a server may raise anything
                graph.broken[name] = explain(error)
    graph.left_out = [note for inventory in found for note in inventory.left_out]
    return graph
