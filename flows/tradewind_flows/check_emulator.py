"""`check-emulator`: preparing only what the emulator itself reads, and then checking it."""

import tempfile

from pydantic import BaseModel

from tradewind.cmip6 import Archives
from tradewind.config import Config, load
from tradewind.engine.execution import Results
from tradewind.engine.graph import Graph
from tradewind.engine.job import Job
from tradewind.errors import TradewindError, about
from tradewind.pacemaker.jobs.checking import check
from tradewind.pacemaker.jobs.experiments import Simulate
from tradewind.progress import log, working
from tradewind.store.artifacts import Artifact
from tradewind.store.root import Root
from tradewind_flows.doctor import CheckResult, Diagnosis
from tradewind_flows.scheduler.graph import build_graph
from tradewind_recipes import update


class EmulatorReport(BaseModel):
    """The checks of an emulator, and the cost of all the study's runs if they passed."""

    checks: list[CheckResult]
    seconds: float | None = None
    stored_bytes: int | None = None
    note: str = ""

    def lines(self) -> list[str]:
        """Return the report as text."""
        lines = Diagnosis(self.checks).lines()
        if self.seconds is None or self.stored_bytes is None:
            return lines
        hours, size = self.seconds / 3600, f"{self.stored_bytes / 1e9:.2g} GB"
        time = f"{hours:,.1f} h" if hours >= 1 else f"{60 * hours:.2g} min"
        return [*lines, "", f"The study's runs would take about {time} and {size}. {self.note}"]


def check_emulator(path: str, root: str | None) -> EmulatorReport:
    """Check a configuration's emulator, and keep its measured cost in the root for `plan`.

    Parameters
    ----------
    path
        The YAML file.
    root
        A folder or bucket in place of the file's. Without either, a temporary folder is used.
    """
    config = load(path)
    if "pacemaker" not in config.studies:
        raise TradewindError(f"{path} has no `pacemaker` section. Add one that names the emulator.")
    others = {study: None for study in config.studies if study != "pacemaker"}
    config = config.model_copy(update=others | {"cmip6": Archives()})
    if url := root or config.root:
        return _check(config, Root(url), "`plan` now uses this.")
    with tempfile.TemporaryDirectory(prefix="tradewind-") as scratch:
        return _check(config, Root(scratch), "Set `root`, and `plan` will use this.")


def _check(config: Config, root: Root, note: str) -> EmulatorReport:
    root.check()
    graph, results = build_graph(config, root), Results(root)
    if reason := graph.broken.get("pacemaker"):
        raise TradewindError(reason)
    runs = [job for job in graph.jobs if isinstance(job, Simulate)]
    if not runs:
        raise TradewindError("`pacemaker.experiments` is empty, so no emulator runs. Name one.")
    # The first batch of the last experiment, which is a pacemaker if the study has one.
    first = next(run for run in runs if run.experiment == runs[-1].experiment)
    members = 1, max(first.members[1], min(2, runs[-1].members[1]))
    job = first.model_copy(update={"forcing": None, "members": members})
    _prepare(job, graph, results, config)
    inputs = results.inputs(job, results.origin(job), config.device)
    findings, measured = check(job, inputs, len(first.numbers))
    checks = [CheckResult(check=name, ok=ok, detail=detail) for name, ok, detail in findings]
    if not measured:
        return EmulatorReport(checks=checks)
    measured.store(root, job.emulator)
    if not measured.representative:
        note = "That time is its own estimate for a GPU, which this machine lacks."
    runs = [run.model_copy(update={"measured": measured}) for run in runs]
    seconds, size = sum(run.seconds() for run in runs), sum(run.stored_bytes() for run in runs)
    return EmulatorReport(checks=checks, seconds=seconds, stored_bytes=size, note=note)


def _prepare(job: Job, graph: Graph, results: Results, config: Config) -> None:
    """Ingest a job's datasets and run the fit before it, unless the root already has them."""
    for name in (read.dataset for read in job.reads() if read.dataset not in results.datasets):
        if name not in graph.ingests:
            reason = graph.broken.get(name.partition("/")[0])
            raise TradewindError(
                reason or f"{name} yields several datasets. Name a source with one."
            )
        with about(name):
            survey = update.survey(graph.ingests[name], results.root)
            if survey.stored and not survey.reason:
                results.datasets[name] = survey.stored
            else:
                log.info("%s: ingesting, since the emulator reads it", name)
                results.datasets[name] = update.ingest(survey, results.root, config.ingest)
    for earlier in (each for each in graph.jobs if each.name in job.dependencies()):
        _prepare(earlier, graph, results, config)
        origin = results.origin(earlier)
        if not (result := results.finished(earlier, origin)):
            with working(earlier.name) as report:
                result = results.execute(earlier, origin, config.device, report, config.kernels)
        assert isinstance(result, Artifact)
        results.artifacts[earlier.name] = result
