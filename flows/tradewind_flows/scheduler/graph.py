"""Building the full graph: the studies, and every dataset that the configuration names."""

from dataclasses import dataclass, field

from tradewind.cmip6 import Inventory, Request
from tradewind.config import Config
from tradewind.engine import graph as job_graph
from tradewind.engine.graph import Graph
from tradewind.errors import TradewindError
from tradewind.redaction import conceal
from tradewind.sources import Ingest
from tradewind.store.root import Root
from tradewind_recipes.cmip6 import cache, selection
from tradewind_recipes.sources import recipe_for


@dataclass
class _Search:
    """Finds CMIP6 runs. If the archives fail, it falls back on the last choice of runs."""

    config: Config
    root: Root
    recall: bool
    errors: list[str] = field(default_factory=list)

    def __call__(self, request: Request) -> Inventory:
        archives = self.config.cmip6
        if self.recall and (last := cache.recall(archives, request, self.root)):
            return last
        try:
            found = selection.find_runs(archives, request, self.root)
        except TradewindError as error:
            if not (last := cache.recall(archives, request, self.root)):
                raise
            self.errors.append(conceal(str(error)))
            return last
        cache.remember(archives, request, self.root, found)
        return found


def build_graph(config: Config, root: Root, recall: bool = False) -> Graph:
    """Return every ingest and job. An error in one source or study leaves the others intact.

    Parameters
    ----------
    config, root
        The configuration and its store.
    recall
        Use the stored choice of CMIP6 runs, and do not search the archives. Their addresses then
        lack any login.
    """
    parts: dict[str, Ingest] = {}
    optional: dict[str, Ingest] = {}
    broken = {}
    for name, source in config.sources.items():
        try:
            recipe = recipe_for(Ingest(name=name, source=source))
            parts |= {part.name: part for part in recipe.parts()}
            optional |= {part.name: part for part in recipe.optional_parts()}
        except TradewindError as error:
            broken[name] = str(error)
    search = _Search(config, root, recall)
    try:
        outputs, left_out = selection.extra_ingests(config.cmip6, search)
    except TradewindError as error:
        outputs, left_out = [], []
        search.errors.append(str(error))
    parts |= {ingest.name: ingest for ingest in outputs}
    graph = job_graph.build(config.studies, search, datasets=[*parts, *optional])
    read = {each.dataset for job in graph.jobs for each in job.reads()}
    graph.ingests |= parts | {name: part for name, part in optional.items() if name in read}
    graph.broken |= broken
    graph.left_out += left_out
    if search.errors:
        graph.broken["cmip6"] = " ".join(dict.fromkeys(search.errors))
    return graph
