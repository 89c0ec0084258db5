"""The feedback study's job graph."""

from collections.abc import Iterator
from typing import Any

from tradewind.engine.job import Job, JobRef
from tradewind.engine.spec import Available
from tradewind.feedback.jobs import estimates, training
from tradewind.feedback.jobs.release import FeedbackRelease
from tradewind.feedback.jobs.search import RunFinder
from tradewind.feedback.jobs.trust import Trust
from tradewind.feedback.settings import ARCHITECTURES, FeedbackSettings


def build_jobs(settings: FeedbackSettings, available: Available) -> list[Job]:
    """Return the study's jobs, each after its dependencies, with the release last.

    Parameters
    ----------
    settings
        The `feedback` section of the configuration.
    available
        Finds the CMIP6 runs, and adds their ingestion to the graph.

    Raises
    ------
    TradewindError
        If a model has too few members of an experiment that the settings need.
    """
    s, finder = settings, RunFinder(settings, available)
    (historical, scenario), amip = finder.coupled(), finder.amip()
    s = s.model_copy(update={"models": tuple(job.model for job in historical)})
    amip_models = tuple(job.model for job in amip)
    scenario_models = tuple(job.model for job in scenario)
    left_out = tuple(dict.fromkeys(s.models + amip_models)) if s.leave_models_out else ()
    # Every job that trains from scratch uses the same coupled runs. A scenario is half as long.
    members = sum(len(j.runs) for j in historical) + sum(len(j.runs) for j in scenario) // 2
    coupled: dict[str, Any] = {"models": s.models, "scenario_models": scenario_models}
    data = coupled | {"members": members}

    stages: list[Job] = [training.Train(network=s.network, **data)]
    if amip:
        stages.append(training.FineTune(amip_models=amip_models, scenario_models=scenario_models))
    networks = stages[-1].name
    trials = [
        training.LeaveOut(unseen=model, amip_models=amip_models, network=s.network, **data)
        for model in left_out
    ]
    trust = Trust(
        amip_models=amip_models,
        left_out=left_out,
        window=s.window,
        latitude=s.method.latitude,
        **coupled,
    )
    results: list[Job] = [trust]
    for name in s.sweep:
        network = s.network.model_copy(update=ARCHITECTURES[name])
        results.append(training.Candidate(architecture=name, network=network, **data))
    simulations = (finder.simulation(name, each, networks) for name, each in s.simulations.items())
    results += [job for job in simulations if job]
    results += _on_observations(s, networks)
    release = FeedbackRelease(
        settings=s,
        networks=networks,
        results=tuple(job.name for job in results),
        scenario_models=scenario_models,
        lacks=tuple(finder.lacks),
        mismatches=tuple(finder.mismatches),
    )
    return [*historical, *scenario, *amip, *stages, *trials, *results, release]


def _on_observations(s: FeedbackSettings, networks: JobRef) -> Iterator[Job]:
    """Yield the jobs that read temperature products and satellite fluxes."""
    shared: dict[str, Any] = {"networks": networks, "method": s.method}
    for product in s.products:
        yield estimates.Attribute(product=product, **shared)
        yield estimates.Provisional(product=product, **shared)
        yield estimates.Without(product=product, pdo=s.pdo, years=s.without_years, **shared)
    if len(s.products) > 1:
        yield estimates.ProductSpread(networks=networks, products=s.products, window=s.window)
    if s.satellite:
        yield estimates.FromSatellites(sources=s.satellite, products=s.products, window=s.window)
    if wanted := s.product_members:
        members = tuple(f"{wanted.source}/{number + 1}" for number in range(wanted.count))
        yield estimates.ProductMembers(members=members, fill=wanted.fill, **shared)
