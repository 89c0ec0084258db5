"""Whether each result and source is as fresh as it should be. It reads the store alone."""

from datetime import date, datetime, time
from typing import Any

from cronsim import CronSim

from tradewind.config import Config
from tradewind.sources import Ingest
from tradewind.store import datasets, releases
from tradewind.store.root import Root, concurrently
from tradewind_flows.scheduler import journal
from tradewind_flows.scheduler.configurations import mismatch
from tradewind_flows.summaries import Summary, result_lines, results
from tradewind_recipes import lateness
from tradewind_recipes.registry import recipe_for

_DAYS_UNCHECKED = 45
"""A month, and time to mend a run that was missed."""
_HISTORY_LINES = 12
_UPDATE = "the update"
"""Its key in `overdue`. No source can have a name with a space."""


def status(config: Config, root: Root) -> Summary:
    """`overdue` gives the reason for each study and dataset that is, and for a failed update."""
    root.check()
    stored_journal, update, found = journal.read(root), journal.running(root), results(config, root)
    last = stored_journal or journal.Journal()
    unfinished = last.unfinished_for(config)

    def neglect(step: str, created: date | None) -> str | None:
        state, reason = unfinished.get(step, ("current", ""))
        if state in ("failed", "blocked"):
            return f"{state} in the last update: {reason}"
        checked = last.checked.get(step, created)
        if checked and _missed(config.deploy.schedule, checked):
            return f"no update has checked it since {checked}"
        return None

    def trouble(study: str) -> str | None:
        channel, created = releases.channel(root, study), None
        marks = channel.marks()
        wrong = None
        if (latest := found[study]) and (release := channel.manifest(latest["release"])):
            created = date.fromisoformat(latest["created"][:10])
            latest["history"] = [past.model_dump(mode="json") for past in channel.headlines(marks)]
            if damage := channel.damage(release):
                wrong = f"release {release.release} is damaged ({damage}). Run the update again"
            latest["other_configuration"] = mismatch(
                config, root, study, release, last.confirmed.get(study)
            )
        stopped = neglect(study, None) or neglect(f"{study}/release", created)
        foreign = latest and latest.get("other_configuration")
        return channel.hold(marks=marks) or wrong or stopped or foreign

    reasons = dict(zip(found, concurrently(trouble, found), strict=True))
    wholes = (recipe_for(Ingest(name=name, source=s)) for name, s in config.sources.items())
    parts = [part for whole in wholes for part in whole.parts()]
    stored = concurrently(lambda part: datasets.channel(root, part.name).latest(), parts)
    fields = {"release", "created", "first", "last", "revised", "synthetic"}
    sources: dict[str, Any] = {}
    for part, dataset in zip(parts, stored, strict=True):
        sources[part.name] = dataset and dataset.model_dump(mode="json", include=fields)
        late = lateness.describe(recipe_for(part), dataset) if dataset else None
        reasons[part.name] = neglect(part.name, dataset.created.date() if dataset else None) or late

    notes = {name: f"{state}: {reason}" for name, (state, reason) in unfinished.items()}
    failed = {name for name, (state, _) in unfinished.items() if state == "failed"}
    reasons |= {name: neglect(name, None) for name in sorted(failed - reasons.keys())}
    if update:
        reasons[_UPDATE] = update.fault()
    elif not root.list(""):
        reasons[_UPDATE] = f"{root} does not exist, or is empty. Check it, or run the first update"
    elif not stored_journal:
        reasons[_UPDATE] = f"no update has finished in {root}. Check its free space, and run one"
    else:
        attempted = {name.removesuffix("/release") for name in unfinished}
        for name, stored_one in (found | sources).items():
            if stored_one is None and name not in attempted:
                reasons[name] = f"no update in {root} has had it. Check the root, and run one"
    return {
        "root": str(root),
        "running_since": update.started.isoformat() if update and not reasons[_UPDATE] else None,
        "results": found,
        "sources": sources,
        "held": {n: note for n, note in notes.items() if note.startswith(("stale", "waiting"))},
        "overdue": {name: reason for name, reason in reasons.items() if reason},
    }


def _missed(schedule: str | None, checked: date) -> bool:
    """Whether it is long ago, and the schedule has come round since."""
    today = journal.today()
    if not schedule or (today - checked).days <= _DAYS_UNCHECKED:
        return False
    return (today - next(CronSim(schedule, datetime.combine(checked, time.max))).date()).days > 7


def status_lines(summary: Summary) -> list[str]:
    lines = []
    for study, latest in summary["results"].items():
        history = latest["history"] if latest else []
        lines += result_lines({study: latest})
        if latest and latest.get("other_configuration"):
            lines.append("  THIS IS NOT THE RESULT OF THIS CONFIGURATION.")
        lines += map(_past, history[: -_HISTORY_LINES - 1 : -1] if len(history) > 1 else ())
    for name, d in summary["sources"].items():
        lines.append(
            f"{name}: {d['first'][:7]} to {d['last'][:7]}, ingested {d['created'][:10]}"
            + (", synthetic" if d["synthetic"] else "")
            if d
            else f"{name}: not ingested yet"
        )
    if since := summary["running_since"]:
        lines.append(f"An update has been running since {since[:16].replace('T', ' ')} UTC.")
    lines += [f"{name} is {note}" for name, note in summary["held"].items()]
    return lines + [f"OVERDUE {name}: {reason}" for name, reason in summary["overdue"].items()]


def _past(entry: Summary) -> str:
    said = entry["headline"]
    if entry["value"] is not None:
        said = f"{entry['value']:.3g} {entry['units'] or ''}".rstrip()
        if None not in (entry["lower"], entry["upper"]):
            said += f" ({entry['lower']:.3g} to {entry['upper']:.3g})"
    withdrawn = f"; withdrawn: {entry['withdrawn']}" if entry["withdrawn"] else ""
    return f"    {entry['release']}  {entry['created'][:10]}  {said}{withdrawn}"
