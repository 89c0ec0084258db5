"""The feedback study's part of the graph."""

from collections.abc import Callable, Iterator

from tradewind.cmip6 import Inventory, Request
from tradewind.engine.job import Job
from tradewind.feedback.jobs import estimates, training
from tradewind.feedback.jobs.release import FeedbackRelease
from tradewind.feedback.jobs.runs import Finder
from tradewind.feedback.jobs.satellite import FromSatellites
from tradewind.feedback.jobs.trust import Trust
from tradewind.feedback.settings import ARCHITECTURES, FeedbackSettings
from tradewind.sources import Ingest


def jobs(
    settings: FeedbackSettings, search: Callable[[Request], Inventory], add: Callable[[Ingest], str]
) -> list[Job]:
    s, finder = settings, Finder(settings, search, add)
    historical, amip = finder.historical(), finder.amip()
    amip_models = tuple(job.model for job in amip)
    members = sum(len(job.runs) for job in historical)
    left_out = tuple(dict.fromkeys(s.models + amip_models)) if s.leave_models_out else ()

    networks: list[Job] = [training.Train(models=s.models, network=s.network, members=members)]
    if amip:
        networks.append(training.FineTune(amip_models=amip_models))
    final = networks[-1].name
    trials = [
        training.LeaveOut(
            unseen=model,
            models=s.models,
            amip_models=amip_models,
            network=s.network,
            members=members,
        )
        for model in left_out
    ]
    results = [
        Trust(models=s.models, amip_models=amip_models, left_out=left_out),
        *(
            training.Candidate(
                architecture=name,
                models=s.models,
                network=s.network.model_copy(update=ARCHITECTURES[name]),
                members=members,
            )
            for name in s.sweep
        ),
        *(finder.simulation(name, wanted, final) for name, wanted in s.simulations.items()),
        *_on_observations(s, final),
    ]
    release = FeedbackRelease(
        settings=s, networks=final, results=tuple(job.name for job in results)
    )
    return [*historical, *amip, *networks, *trials, *results, release]


def _on_observations(s: FeedbackSettings, networks: str) -> Iterator[Job]:
    for product in s.products:
        yield estimates.Attribute(networks=networks, product=product, reference=s.reference)
        yield estimates.Provisional(networks=networks, product=product, reference=s.reference)
        yield estimates.Without(
            networks=networks,
            product=product,
            reference=s.reference,
            pdo=s.pdo,
            years=s.without_years,
        )
    if len(s.products) > 1:
        yield estimates.ProductSpread(networks=networks, products=s.products)
    if s.satellite:
        yield FromSatellites(sources=s.satellite, products=s.products)
    if wanted := s.product_members:
        members = tuple(f"{wanted.source}/{number + 1}" for number in range(wanted.count))
        yield estimates.ProductMembers(
            networks=networks, members=members, fill=wanted.fill, reference=s.reference
        )
