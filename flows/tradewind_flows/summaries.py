"""What `plan`, `run` and `status` print: as data, and as lines for people."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from tradewind.config import Config
from tradewind.store import releases
from tradewind.store.root import Root, concurrently

if TYPE_CHECKING:
    from tradewind_flows.scheduler.scheduler import Scheduler

Summary = dict[str, Any]


def results(config: Config, root: Root) -> Summary:
    """The latest release of each configured study, or None."""
    fields = {"release", "created", "headline", "zarr", "companions", "synthetic"}
    found = concurrently(lambda study: releases.channel(root, study).latest(), config.studies)
    return {
        study: latest.model_dump(mode="json", include=fields) if latest else None
        for study, latest in zip(config.studies, found, strict=True)
    }


def result_lines(found: Summary) -> list[str]:
    return [
        f"{study}, release {r['release']} of {r['created'][:10]}:\n  {r['headline']}"
        if r
        else f"{study}: no release yet"
        for study, r in found.items()
    ]


def plan(walk: "Scheduler") -> Summary:
    todo = [step for step in walk.steps.values() if step.state == "todo"]
    held = [step for step in walk.steps.values() if step.state in ("waiting", "stale")]
    return {
        "steps": walk.outcome,
        "left_out": walk.left_out,
        "download_bytes": sum(step.download_bytes or 0 for step in todo),
        "downloads_of_unknown_size": sum(step.download_bytes is None for step in todo),
        "seconds": sum(step.seconds for step in todo),
        "stored_bytes": sum(step.stored_bytes for step in todo),
        "on_request": {
            "seconds": sum(step.seconds for step in held),
            "gpu_jobs": sum(step.gpu for step in held),
            "stored_bytes": sum(step.stored_bytes for step in held),
        },
    }


def plan_lines(summary: Summary) -> list[str]:
    steps = summary["steps"]
    width = max((len(step["name"]) for step in steps), default=0)
    lines = [f"{s['state']:8} {s['name']:{width}}  {_why(s)}".rstrip() for s in steps]
    lines += [f"left out {note}" for note in summary["left_out"]]
    count = Counter(step["state"] for step in steps)
    lines += ["", ", ".join(f"{number} {state}" for state, number in count.items()) + "."]
    lines += [f"{s['name']} failed: {s['reason']}" for s in steps if s["state"] == "failed"]
    if count["todo"]:
        unknown = summary["downloads_of_unknown_size"]
        lines.append(
            f"To download: {summary['download_bytes'] / 1e6:,.0f} MB"
            + (f", and {unknown} dataset(s) of unknown size" if unknown else "")
            + f". To compute on two cores: roughly {_duration(summary['seconds'])}."
            + (f" To store: {_bytes(summary['stored_bytes'])}." if summary["stored_bytes"] else "")
        )
    if count["waiting"] or count["stale"]:
        held = summary["on_request"]
        lines.append(
            f"`run --simulate` would add roughly {_duration(held['seconds'])} on two cores, "
            f"with {held['gpu_jobs']} GPU job(s), and store {_bytes(held['stored_bytes'])}."
        )
    return lines


def _why(step: Summary) -> str:
    if step["state"] not in ("waiting", "stale") or not (step["gpu"] or step["stored_bytes"]):
        return step["reason"]
    size = [_duration(step["seconds"]), *["GPU"] * step["gpu"], _bytes(step["stored_bytes"])]
    return f"{step['reason']} ({', '.join(size)})"


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:,.0f} h" if seconds > 7200 else f"{max(seconds / 60, 1):.0f} min"


def _bytes(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def run(steps: list[Summary], config: Config, root: Root) -> Summary:
    return {"steps": steps, "results": results(config, root)}


def run_lines(summary: Summary) -> list[str]:
    done = Counter(step["kind"] for step in summary["steps"] if step["state"] == "done")
    work = f"Ingested {done['ingest']}, ran {done['job']} job(s), published {done['release']}."
    held = (s for s in summary["steps"] if s["state"] in ("waiting", "stale"))
    notes = [f"{s['name']} is {s['state']}: {s['reason']}" for s in held]
    return [work if done else "Nothing changed.", *notes, *result_lines(summary["results"])]


def doctor_lines(checks: list[Summary]) -> list[str]:
    width = max(len(check["check"]) for check in checks)
    return [f"{'ok' if c['ok'] else 'FAIL':4} {c['check']:{width}}  {c['detail']}" for c in checks]
