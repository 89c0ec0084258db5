"""The one job graph: `plan` prints it and the flows run it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from tradewind.cmip6 import Inventory, Request
from tradewind.engine.job import Job
from tradewind.engine.spec import Available, spec_of
from tradewind.errors import explain
from tradewind.settings import Settings
from tradewind.sources import Ingest


@dataclass
class Graph:
    """The ingests and jobs of one configuration."""

    ingests: dict[str, Ingest] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    """Each comes after those that it reads."""
    broken: dict[str, str] = field(default_factory=dict)
    """Why a study or source could not be built. The others run without it."""
    left_out: list[str] = field(default_factory=list)

    def add(self, ingest: Ingest) -> str:
        """Add an ingest, and return the name of its dataset.

        Parameters
        ----------
        ingest
            It replaces one of the same name, so studies can share a run.
        """
        self.ingests[ingest.name] = ingest
        return ingest.name


def build(
    studies: Mapping[str, Settings],
    find_runs: Callable[[Request], Inventory],
    datasets: Collection[str] = (),
) -> Graph:
    """Return the studies' jobs, and the ingests of the CMIP6 runs that they read.

    Parameters
    ----------
    studies
        Each study's section of the configuration, by name.
    find_runs
        Searches the CMIP6 archives.
    datasets
        The names of the datasets that are ingested whether a study asks for them or not.
    """
    graph = Graph()
    found: list[Inventory] = []

    def search(request: Request) -> Inventory:
        found.append(find_runs(request))
        return found[-1]

    for name, settings in studies.items():
        try:
            graph.jobs += spec_of(name).jobs(settings, Available(datasets, search, graph.add))
        except Exception as error:  # a plug-in or a server may raise anything
            graph.broken[name] = explain(error)
    # Read last, since a study adds its own notes to an inventory while it chooses members.
    graph.left_out = [note for inventory in found for note in inventory.left_out]
    return graph
