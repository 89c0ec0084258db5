"""The `deploy` section: where and when the suite runs unattended."""

import re
from datetime import datetime
from typing import Annotated, Literal, Protocol, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from tradewind.redaction import is_credential
from tradewind.settings import Listed, Settings


def _cron(line: str) -> str:
    try:
        if len(line.split()) != 5:
            raise CronSimError("It needs five fields")
        CronSim(line, datetime.now())
    except CronSimError as error:
        raise ValueError(f"not a cron line. {error}. `0 6 12 * *` is 06:00 on each 12th") from None
    return line


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("not a time zone. Give one such as UTC or America/Denver") from None


def _text(value: object) -> object:
    """YAML reads `4` and `true` as a number and a truth value."""
    return str(value).lower() if isinstance(value, int | float) else value


def _public(env: dict[str, str]) -> dict[str, str]:
    for name, value in env.items():
        if is_credential(name, value):
            raise ValueError(
                f"{name} looks like a credential, and `env` is stored and shown in clear. "
                "Keep it in a Prefect Secret block, and name that under `deploy.secrets`"
            )
    return env


def _like(pattern: str, what: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {what}")
        return text

    return AfterValidator(check)


_SLUG = r"[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?"
_LETTERS = "in at most 50 lower-case letters, digits and dashes"

Cron = Annotated[str, AfterValidator(_cron)]
Slug = Annotated[str, _like(_SLUG, _LETTERS)]
Secret = Annotated[str, _like(_SLUG, f"the name of a Secret block, {_LETTERS}")]
Block = Annotated[str, _like(f"{_SLUG}/{_SLUG}", "a block's type and name, as slack-webhook/ops")]
ObjectName = Annotated[str, _like(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", "the name of a Secret")]
Variable = Annotated[str, _like(r"[A-Za-z_]\w*", "the name of an environment variable")]
Image = Annotated[str, _like(r"(?!.*//)[\w./:-]+(@sha256:\w{64})?", "as HOST/NAME:TAG")]
Volume = Annotated[str, _like(r"[^:]+:/[^:]*(:r[ow])?", "as /on/the/host:/in/the/container")]
Text = Annotated[str, BeforeValidator(_text)]


class Kubernetes(Settings):
    """How jobs run on Kubernetes. The defaults fit the clusters in `infra/`."""

    namespace: Slug = "tradewind"
    """The namespace in which the jobs run."""
    service_account: Slug = "tradewind"
    """The service account that the jobs run as, which gives them access to the bucket."""
    secret: Slug = "tradewind"
    """A Kubernetes Secret. If it exists, its entries become the jobs' environment variables."""
    image_pull_secrets: Annotated[tuple[ObjectName, ...], Listed] = ()
    """The Secrets with the logins of private registries, in place of the service account's."""
    gpu_nodes: dict[str, Text] = {}
    """Labels that a GPU job's node must have. By default any node with a GPU will do."""
    disk_gb: PositiveFloat = 20
    """The scratch space that each job reserves, in GB."""


class Vertex(Settings):
    """How jobs run on Vertex AI. A `vertex-ai` pool needs this section."""

    region: Slug
    """The Google Cloud region in which the jobs run, such as `us-central1`."""
    service_account: str
    """The e-mail address of the account that the jobs run as."""
    gpu_machine: str = "a2-highgpu-1g"
    """The machine type of a job with a GPU."""
    accelerator: str = "NVIDIA_TESLA_A100"
    """The type of that machine's GPU, as Vertex AI names it."""


class Docker(Settings):
    """How jobs run on the worker's Docker engine."""

    network: str | None = None
    """The network that the jobs join, to reach a server or a store in another container."""
    volumes: Annotated[tuple[Volume, ...], Listed] = ()
    """The folders to mount in each job, as `/on/the/host:/in/the/container`."""


class _Resources(Protocol):
    @property
    def gpu(self) -> bool: ...


class Deploy(Settings):
    """Where and when the update runs after `tradewind deploy`."""

    type: Literal["process", "docker", "kubernetes", "vertex-ai"] = "process"
    """The kind of Prefect work pool: `process`, `docker`, `kubernetes` or `vertex-ai`."""
    name: Slug = "tradewind"
    """The name of the deployments. Two configurations on one server need two names."""
    pool: Slug = "tradewind"
    """The work pool, which is created if it does not exist. Configurations can share one."""
    schedule: Cron | None = "0 6 12 * *"
    """When to update, as a cron line, or `null` for never. `tradewind scrontab` uses it too."""
    watch: Cron | None = "0 */12 * * *"
    """When to check that no update has died, and that no source or result is overdue.

    It is a cron line, or `null` for never.
    """
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    """The time zone of `schedule` and `watch`, such as `America/Denver`."""
    image: Image | None = None
    """The CPU image, as `HOST/NAME:TAG`. Every pool but a process pool needs it."""
    gpu_image: Image | None = None
    """The image of the jobs that use a GPU. Without it, every container runs on the CPU."""
    max_jobs: PositiveInt = 8
    """The most jobs without a GPU that run at once."""
    max_gpus: PositiveInt = 2
    """The most jobs with a GPU that run at once."""
    cpus: PositiveInt = 3
    """The number of cores of each container."""
    retries: NonNegativeInt = 2
    """How often a job that crashed or timed out is started again."""
    silence_minutes: Annotated[float, Field(ge=1, le=360)] = 10
    """How long a running update or job may give no sign of life before it counts as lost.

    It lies between 1 and 360.
    """
    env: Annotated[dict[Variable, Text], AfterValidator(_public)] = {}
    """Environment variables for every run.

    One that looks like a credential, by its name or within its value, is refused.
    """
    secrets: dict[Variable, Secret] = {}
    """Environment variables that come from Prefect Secret blocks, as `{CDSAPI_KEY: cds-key}`.

    The worker reads them as it starts a job.
    """
    provided: Annotated[tuple[Variable, ...], Listed] = ()
    """The file's `${NAME}` variables that containers get in another way.

    A Kubernetes Secret is one such way.
    """
    notify: Block | None = None
    """The Prefect notification block to tell of a failed or overdue update.

    Write its type and name, as `slack-webhook/ops`.
    """
    kubernetes: Kubernetes = Kubernetes()
    vertex: Vertex | None = None
    docker: Docker = Docker()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.type != "process" and not self.image:
            raise ValueError(f"a {self.type} pool needs `image`")
        if self.type == "vertex-ai" and not self.vertex:
            raise ValueError("a vertex-ai pool needs `vertex: {region: ..., service_account: ...}`")
        if both := self.env.keys() & self.secrets.keys():
            raise ValueError(f"{min(both)} is in both `env` and `secrets`. Remove one")
        return self

    def deployment(self, role: str) -> str:
        """Return a name in Prefect that belongs to this configuration.

        Parameters
        ----------
        role
            What is named, such as "headlines".
        """
        return f"{self.name}-{role}"

    def on_gpu(self, resources: _Resources, device: str) -> bool:
        """Whether a job is given a GPU. One that is must not fall back to the CPU.

        Parameters
        ----------
        resources
            What the job asks for.
        device
            The `device` setting.
        """
        available = device == "cuda" or (self.type != "process" and self.gpu_image is not None)
        return resources.gpu and device != "cpu" and available
