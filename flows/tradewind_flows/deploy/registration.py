"""Writing the work pool and the deployments to a Prefect server. This is idempotent."""

from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate, WorkPoolUpdate
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectLimitReached, ObjectNotFound
from prefect.settings import get_current_settings
from prefect.utilities.importtools import import_object

from tradewind.config.deployment import Deploy
from tradewind.errors import TradewindError
from tradewind.redaction import conceal, redact
from tradewind.version import __version__
from tradewind_flows.deploy import pools
from tradewind_flows.deploy.deployments import Deployment, deployments
from tradewind_flows.project import share

_TAG = "tradewind"
_NO_PULL = [{"prefect.deployments.steps.set_working_directory": {"directory": "."}}]
"""The code is installed. Without a pull step, Prefect copies the working folder for each run."""


def register(path: str, root: str | None, deploy: Deploy) -> str:
    """Register a configuration, and return the server's address.

    All that can be checked is checked before the first write.

    Parameters
    ----------
    path
        The YAML file.
    root
        What `--root` gave, if anything.
    deploy
        The `deploy` section.
    """
    with _server() as client:
        _require_blocks(client, deploy)
        _provide_pool(client, deploy)
        share(path, root, deploy.name)
        for deployment in deployments(deploy):
            _register(client, deploy, deployment)
        return redact(str(client.api_url))


@contextmanager
def _server() -> Iterator[SyncPrefectClient]:
    if not (url := get_current_settings().api.url):
        raise TradewindError(
            "there is no Prefect server to deploy to. Run `prefect cloud login`, or set "
            "PREFECT_API_URL. `--dry-run` needs no server."
        )
    server = f"Prefect's API at {redact(url)}"
    try:
        with get_client(sync_client=True) as client:
            client.hello()
            yield client
    except httpx.TransportError:
        raise TradewindError(f"{server} does not answer. Check PREFECT_API_URL.") from None
    except (httpx.HTTPStatusError, ObjectLimitReached) as error:
        reply = getattr(error, "http_exc", error).response  # type: ignore[union-attr]
        raise TradewindError(
            f"{server} answered {reply.status_code} ({conceal(reply.text[:200].strip())}). Check "
            "PREFECT_API_URL, the key, and that the plan allows a pool and three deployments."
        ) from None


def _require_blocks(client: SyncPrefectClient, deploy: Deploy) -> None:
    named = {f"secrets.{name}": f"secret/{block}" for name, block in deploy.secrets.items()}
    for setting, block in (named | ({"notify": deploy.notify} if deploy.notify else {})).items():
        kind, name = block.split("/")
        try:
            client.read_block_document_by_name(name, kind, include_secrets=False)
        except ObjectNotFound:
            # The name stays out of the message: it may be the secret itself, given by mistake.
            raise TradewindError(
                f"the server has no {kind} block of the name that `deploy.{setting}` gives. "
                "Create it on Prefect's Blocks page."
            ) from None


def _provide_pool(client: SyncPrefectClient, deploy: Deploy) -> None:
    template = pools.template(deploy)
    try:
        pool = client.read_work_pool(deploy.pool)
    except ObjectNotFound:
        client.create_work_pool(
            WorkPoolCreate(name=deploy.pool, type=deploy.type, base_job_template=template)
        )
        return
    if pool.type != deploy.type:
        raise TradewindError(
            f"the work pool {deploy.pool} is of type {pool.type}, not {deploy.type}. "
            "Change `deploy.pool` or `deploy.type`, or delete the pool."
        )
    if deploy.type == "process" or pool.base_job_template == template:
        return
    on_pool = filters.WorkPoolFilter(name=filters.WorkPoolFilterName(any_=[deploy.pool]))
    for other in client.read_deployments(work_pool_filter=on_pool):
        if _TAG not in other.tags:
            raise TradewindError(
                f"the deployment {other.name} depends on the job template of the work pool "
                f"{deploy.pool}, which Tradewind would replace. Change `deploy.pool`."
            )
    client.update_work_pool(deploy.pool, WorkPoolUpdate(base_job_template=template))


def _register(client: SyncPrefectClient, deploy: Deploy, deployment: Deployment) -> None:
    """A schedule that an operator has paused stays paused."""
    flow = import_object(deployment.entrypoint)
    schedules = [
        DeploymentScheduleCreate(
            schedule=CronSchedule(cron=cron, timezone=deploy.timezone), slug=deployment.flow
        )
        for cron in filter(None, [deployment.schedule])
    ]
    client.create_deployment(
        flow_id=client.create_flow_from_name(deployment.flow),
        name=deployment.name,
        version=__version__,
        description=flow.description,
        tags=[_TAG],
        entrypoint=deployment.entrypoint,
        pull_steps=_NO_PULL,
        parameters=deployment.parameters,
        parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
        enforce_parameter_schema=True,
        work_pool_name=deploy.pool,
        job_variables=deployment.job_variables,
        schedules=schedules,
        concurrency_limit=None,
    )
