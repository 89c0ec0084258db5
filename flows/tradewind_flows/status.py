"""Whether each result and source is as fresh as it should be. It reads only the store."""

from datetime import date, datetime, time

from cronsim import CronSim
from pydantic import BaseModel

from tradewind.config import Config
from tradewind.sources import Ingest
from tradewind.store import datasets, releases
from tradewind.store.latest import ZIP
from tradewind.store.release_manifest import Headline
from tradewind.store.root import Root, concurrently
from tradewind_flows.scheduler import journal
from tradewind_flows.scheduler.configurations import mismatch
from tradewind_flows.scheduler.steps import HELD, STOPPED
from tradewind_flows.summaries import ReleaseSummary, release_lines
from tradewind_recipes import dates
from tradewind_recipes.sources import recipe_for

_DAYS_UNCHECKED = 45
"""A month, plus time to repeat a run that was missed."""
_HISTORY_LINES = 12
_UPDATE = "the update"
"""Its key in `overdue`. No source can have a name with a space."""


class StudyStatus(ReleaseSummary):
    """A study's current release, and the headlines of all its releases."""

    history: list[Headline]
    other_configuration: str | None = None
    """Why the release is not the result of this configuration, if it is not."""
    address: str | None = None
    """The path of `latest.zarr.zip` in the root, if it holds this release."""


class SourceStatus(BaseModel, from_attributes=True):
    """The fields of a dataset's manifest that `status` prints."""

    release: str
    created: datetime
    first: str
    last: str
    revised: list[str]
    synthetic: bool


class Status(BaseModel):
    """The health of a root. Its fields are the keys of `status --json`."""

    root: str
    running_since: datetime | None
    results: dict[str, StudyStatus | None]
    sources: dict[str, SourceStatus | None]
    held: dict[str, str]
    """The state and reason of each simulation that is stale or waiting."""
    overdue: dict[str, str]
    """What is wrong with a study, a dataset or the last update. Empty if all is well."""

    def lines(self) -> list[str]:
        """Return the status as text for people."""
        lines = []
        for study, latest in self.results.items():
            lines += release_lines({study: latest})
            if latest and latest.other_configuration:
                lines.append("  THIS IS NOT THE RESULT OF THIS CONFIGURATION.")
            if latest and latest.address:
                lines.append(f"  At zip::{self.root}/{latest.address}")
            if latest and len(latest.history) > 1:
                lines += map(_history_line, reversed(latest.history[-_HISTORY_LINES:]))
        lines += [f"{name}: {_source_line(source)}" for name, source in self.sources.items()]
        if since := self.running_since:
            lines.append(f"An update has been running since {since:%Y-%m-%d %H:%M} UTC.")
        lines += [f"{name} is {note}" for name, note in self.held.items()]
        return lines + [f"OVERDUE {name}: {reason}" for name, reason in self.overdue.items()]


def status(config: Config, root: Root) -> Status:
    """Check each study, each source and the last update.

    Parameters
    ----------
    config, root
        The configuration and its store.
    """
    root.check()
    stored_journal, update = journal.read(root), journal.running(root)
    last = stored_journal or journal.Journal()
    unfinished = last.unfinished_for(config)

    def step_problem(step: str, created: datetime | None = None) -> str | None:
        state, reason = unfinished.get(step, ("current", ""))
        if state in STOPPED:
            return f"{state} in the last update: {reason}"
        checked = last.checked.get(step, created.date() if created else None)
        if checked and _missed(config.deploy.schedule, checked):
            return f"no update has checked it since {checked}"
        return None

    def check_study(study: str) -> tuple[StudyStatus | None, str | None]:
        channel, latest, damage, foreign = releases.channel(root, study), None, None, None
        listing = channel.listing()
        if release := channel.latest(listing):
            latest = StudyStatus.model_validate(release)
            latest.history = channel.headlines(listing)
            foreign = mismatch(config, root, study, release, last.confirmed.get(study))
            latest.other_configuration = foreign
            if cause := channel.damage(release):
                damage = f"release {release.release} is damaged ({cause}). Run the update again"
        outdated = channel.outdated_files(listing) if listing["json"] else None
        if latest and outdated == []:
            latest.address = f"{channel.folder}/{ZIP}"
        # A running update may be between its writes.
        if outdated and not (damage or update):
            damage = f"lost, changed or out of date: {', '.join(outdated)}. Run the update again"
        created = release.created if release else None
        stopped = step_problem(study) or step_problem(f"{study}/release", created)
        lasting = "; ".join(filter(None, [damage, channel.hold_reason(listing=listing)]))
        return latest, lasting or stopped or foreign

    studies = dict(zip(config.studies, concurrently(check_study, config.studies), strict=True))
    results = {study: latest for study, (latest, _) in studies.items()}
    problems = {study: problem for study, (_, problem) in studies.items()}

    recipes = (recipe_for(Ingest(name=name, source=s)) for name, s in config.sources.items())
    parts = [part for recipe in recipes for part in recipe.parts()]
    stored = concurrently(lambda part: datasets.channel(root, part.name).latest(), parts)
    sources = {}
    for part, dataset in zip(parts, stored, strict=True):
        sources[part.name] = SourceStatus.model_validate(dataset) if dataset else None
        late = dates.lateness(recipe_for(part), dataset) if dataset else None
        problems[part.name] = step_problem(part.name, dataset.created if dataset else None) or late

    failed = {name for name, (state, _) in unfinished.items() if state == "failed"}
    problems |= {name: step_problem(name) for name in sorted(failed - problems.keys())}
    if update:
        problems[_UPDATE] = update.failure()
    elif not root.list(""):
        problems[_UPDATE] = f"{root} does not exist, or is empty. Check it, or run the first update"
    elif not stored_journal:
        problems[_UPDATE] = f"no update has finished in {root}. Check its free space, and run one"
    else:
        attempted = {name.removesuffix("/release") for name in unfinished}
        for name in (name for name, found in (results | sources).items() if not found):
            if name not in attempted:
                problems[name] = f"no update of {root} has included it. Check the root, and run one"
    return Status(
        root=str(root),
        running_since=update.started if update and not problems[_UPDATE] else None,
        results=results,
        sources=sources,
        held={name: ": ".join(end) for name, end in unfinished.items() if end[0] in HELD},
        overdue={name: problem for name, problem in problems.items() if problem},
    )


def _missed(schedule: str | None, checked: date) -> bool:
    """Whether the check is old, and a scheduled update was due over a week ago."""
    today = journal.today()
    if not schedule or (today - checked).days <= _DAYS_UNCHECKED:
        return False
    return (today - next(CronSim(schedule, datetime.combine(checked, time.max))).date()).days > 7


def _source_line(source: SourceStatus | None) -> str:
    if not source:
        return "not ingested yet"
    label = ", synthetic" if source.synthetic else ""
    return f"{source.first[:7]} to {source.last[:7]}, ingested {source.created:%Y-%m-%d}{label}"


def _history_line(entry: Headline) -> str:
    text = entry.headline
    if entry.value is not None:
        text = f"{entry.value:.3g} {entry.units or ''}".rstrip()
        if None not in (entry.lower, entry.upper):
            text += f" ({entry.lower:.3g} to {entry.upper:.3g})"
    withdrawn = f"; withdrawn: {entry.withdrawn}" if entry.withdrawn else ""
    return f"    {entry.release}  {entry.created:%Y-%m-%d}  {text}{withdrawn}"
