"""What `deploy` prints: as data, and as lines for people."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import yaml
from cronsim import CronSim

from tradewind.config import Config
from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources
from tradewind_flows.deploy import pools
from tradewind_flows.deploy.deployments import Deployment, deployments

Overview = dict[str, Any]


def overview(config: Config) -> Overview:
    """Describe the pool, the deployments and their rendered jobs.

    The size of a step's job is only an example.

    Parameters
    ----------
    config
        The configuration.
    """
    deploy = config.deploy
    step, *others = each = deployments(deploy)
    variables = {d.flow: d.job_variables for d in (*others, step)}
    if gpus := deploy.on_gpu(needs := Resources(gpu=True, memory_gb=16, hours=12), config.device):
        sized = pools.job_variables(deploy, needs, config.device)
        variables[f"{step.flow}-gpu"] = step.job_variables | sized
    return {
        "pool": {"name": deploy.pool, "type": deploy.type},
        "limits": {"jobs": deploy.max_jobs, "gpus": deploy.max_gpus if gpus else 0},
        "deployments": [_describe(deployment, deploy) for deployment in each],
        "jobs": {name: pools.render(deploy, name, values) for name, values in variables.items()},
    }


def _describe(deployment: Deployment, deploy: Deploy) -> Overview:
    schedule = None
    if cron := deployment.schedule:
        due = next(CronSim(cron, datetime.now(ZoneInfo(deploy.timezone))))
        schedule = {"cron": cron, "timezone": deploy.timezone, "next": due.isoformat()}
    return {
        "name": f"{deployment.flow}/{deployment.name}",
        "entrypoint": deployment.entrypoint,
        "parameters": deployment.parameters,
        "schedule": schedule,
        "concurrency_limit": deployment.concurrency_limit,
    }


def dry_run_text(found: Overview) -> str:
    """Return the jobs as a YAML stream, with all else in comments so that validators can read it.

    Parameters
    ----------
    found
        What `overview` returned.
    """
    jobs = [
        f"---\n# {name}\n{yaml.safe_dump(job, sort_keys=False)}"
        for name, job in found["jobs"].items()
    ]
    heading = ["A dry run: nothing was registered.", *_lines(found)]
    return "".join([*(f"# {line}\n" for line in heading), *jobs]).rstrip()


def registered_text(found: Overview) -> str:
    """Return what `deploy` prints after registering.

    Parameters
    ----------
    found
        What `overview` returned, with `server` and `worker_variables` added.
    """
    pool = found["pool"]
    return "\n".join(
        [
            f"Registered at {found['server']}",
            *_lines(found),
            f"It needs a worker: prefect worker start --pool {pool['name']} --type {pool['type']}",
            *(f"  with {name} set as it is here" for name in found["worker_variables"]),
            f"To update now: prefect deployment run {found['deployments'][1]['name']}",
        ]
    )


def _lines(found: Overview) -> list[str]:
    pool, limits = found["pool"], found["limits"]
    lines = [
        f"Work pool {pool['name']} ({pool['type']}): at most {limits['jobs']} job(s) "
        f"on CPUs and {limits['gpus']} on GPUs at once"
    ]
    for deployment in found["deployments"]:
        when = "no schedule"
        if schedule := deployment["schedule"]:
            due = schedule["next"][:16].replace("T", " ")
            when = f"`{schedule['cron']}` {schedule['timezone']}, next on {due}"
        limit = ", one at a time" if deployment["concurrency_limit"] else ""
        lines.append(f"  {deployment['name']}: {when}{limit}")
    return lines
