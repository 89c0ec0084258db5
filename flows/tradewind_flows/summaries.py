"""What `plan`, `run` and `status` print: as data, and as lines for people."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from tradewind.config import Config
from tradewind.sources import Ingest
from tradewind.store import datasets, releases
from tradewind.store.root import Root
from tradewind_recipes.registry import recipe_for

if TYPE_CHECKING:
    from tradewind_flows.steps import Walk

Summary = dict[str, Any]


def results(config: Config, root: Root) -> Summary:
    """The latest release of each configured study, or None."""
    found = {}
    for study in (study for study in releases.STUDIES if getattr(config, study)):
        latest = releases.channel(root, study).latest()
        fields = {"release", "created", "headline", "zarr", "synthetic"}
        found[study] = latest.model_dump(mode="json", include=fields) if latest else None
    return found


def result_lines(found: Summary) -> list[str]:
    return [
        f"{study}, release {r['release']} of {r['created'][:10]}:\n  {r['headline']}"
        if r
        else f"{study}: no release yet"
        for study, r in found.items()
    ]


def plan(walk: "Walk") -> Summary:
    todo = [step for step in walk.steps.values() if step.state == "todo"]
    return {
        "steps": [asdict(step) for step in walk.steps.values()],
        "left_out": walk.left_out,
        "download_bytes": sum(step.download_bytes or 0 for step in todo),
        "downloads_of_unknown_size": sum(step.download_bytes is None for step in todo),
        "seconds": sum(step.seconds for step in todo),
    }


def plan_lines(summary: Summary) -> list[str]:
    steps = summary["steps"]
    width = max((len(step["name"]) for step in steps), default=0)
    lines = [f"{s['state']:8} {s['name']:{width}}  {s['reason']}".rstrip() for s in steps]
    lines += [f"left out {note}" for note in summary["left_out"]]
    count = Counter(step["state"] for step in steps)
    lines += ["", ", ".join(f"{number} {state}" for state, number in count.items()) + "."]
    if count["todo"]:
        unknown, minutes = summary["downloads_of_unknown_size"], summary["seconds"] / 60
        lines.append(
            f"To download: {summary['download_bytes'] / 1e6:,.0f} MB"
            + (f", and {unknown} dataset(s) of unknown size" if unknown else "")
            + ". To compute on two cores: roughly "
            + (f"{minutes / 60:.0f} h." if minutes > 120 else f"{max(minutes, 1):.0f} min.")
        )
    return lines


def run(steps: list[Summary], config: Config, root: Root) -> Summary:
    return {"steps": steps, "results": results(config, root)}


def run_lines(summary: Summary) -> list[str]:
    done = Counter(step["kind"] for step in summary["steps"] if step["state"] == "done")
    work = f"Ingested {done['ingest']}, ran {done['job']} job(s), published {done['release']}."
    return [work if done else "Nothing changed.", *result_lines(summary["results"])]


def status(config: Config, root: Root) -> Summary:
    root.check()
    sources = {}
    for name, source in config.sources.items():
        for part in recipe_for(Ingest(name=name, source=source)).parts():
            latest = datasets.channel(root, part.name).latest()
            fields = {"release", "created", "first", "last", "revised", "synthetic"}
            sources[part.name] = latest.model_dump(mode="json", include=fields) if latest else None
    return {"root": str(root), "results": results(config, root), "sources": sources}


def status_lines(summary: Summary) -> list[str]:
    return result_lines(summary["results"]) + [
        f"{name}: {d['first'][:7]} to {d['last'][:7]}, ingested {d['created'][:10]}"
        + (", synthetic" if d["synthetic"] else "")
        if d
        else f"{name}: not ingested yet"
        for name, d in summary["sources"].items()
    ]


def doctor_lines(checks: list[Summary]) -> list[str]:
    width = max(len(check["check"]) for check in checks)
    return [f"{'ok' if c['ok'] else 'FAIL':4} {c['check']:{width}}  {c['detail']}" for c in checks]
