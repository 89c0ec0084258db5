"""The three deployments of one configuration."""

from dataclasses import dataclass
from typing import Any

from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources
from tradewind_flows.deploy import pools
from tradewind_flows.project import reference

_UPDATE = Resources(memory_gb=8, hours=27 * 24)
"""It runs the light jobs and waits for the others. A hung one ends before the next month's."""
_WATCH = Resources(memory_gb=2, hours=1)


@dataclass(frozen=True)
class Deployment:
    """One Prefect deployment, as `deploy` registers it."""

    flow: str
    name: str
    entrypoint: str
    parameters: dict[str, Any]
    job_variables: dict[str, Any]
    schedule: str | None = None
    concurrency_limit: int | None = None
    """How many run at once. The flow sees to that itself: Prefect's limit is fatal in an outage."""


def deployments(deploy: Deploy) -> list[Deployment]:
    """Return the step, update and watch deployments, in the order to register them.

    The step comes first, because an update must find it. The update has one schedule for all
    sources, as Prefect may start only one of two runs that are due at the same time.

    Parameters
    ----------
    deploy
        The `deploy` section.
    """

    def of(role: str, sized: Deploy, resources: Resources, **more: Any) -> Deployment:
        return Deployment(
            flow=f"tradewind-{role}",
            name=deploy.name,
            entrypoint=f"tradewind_flows.{role}.{role}",
            parameters={"config": reference(deploy.name), **more.pop("parameters", {})},
            job_variables={
                **pools.job_variables(sized, resources),
                "env": pools.environment(sized),
            },
            **more,
        )

    step = of("step", deploy, Resources())
    steps = {"steps": f"{step.flow}/{step.name}"}
    little_disk = deploy.kubernetes.model_copy(update={"disk_gb": 1})
    small = deploy.model_copy(update={"cpus": 1, "kubernetes": little_disk})
    return [
        step,
        of(
            "update",
            deploy,
            _UPDATE,
            parameters=steps,
            schedule=deploy.schedule,
            concurrency_limit=1,
        ),
        of("watch", small, _WATCH, schedule=deploy.watch),
    ]
