"""The kinds of work pool: for each, a job template and the variables that size one job."""

from typing import Any

from prefect.utilities.templating import apply_values, find_placeholders

from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources
from tradewind_flows.deploy.pools import docker, kubernetes, process, vertex

_KINDS = {"process": process, "docker": docker, "kubernetes": kubernetes, "vertex-ai": vertex}


def job_variables(deploy: Deploy, needs: Resources, device: str = "auto") -> dict[str, Any]:
    """What gives one flow run its image, GPU, memory and time limit.

    Each key is always present, so that none is inherited from the deployment. The environment is
    the deployment's alone.
    """
    return _KINDS[deploy.type].variables(deploy, needs, deploy.on_gpu(needs, device))


def template(deploy: Deploy) -> dict[str, Any]:
    """The pool's base job template. It holds no setting, so configurations can share a pool."""
    configuration = {"env": "{{ env }}", **_KINDS[deploy.type].CONFIGURATION}
    names = sorted(placeholder.name for placeholder in find_placeholders(configuration))
    return {
        "job_configuration": configuration,
        "variables": {"type": "object", "properties": {name: {"title": name} for name in names}},
    }


def render(deploy: Deploy, name: str, variables: dict[str, Any]) -> dict[str, Any]:
    """The job that a worker would submit, less what it adds: its API login and the run's ids."""
    configuration = apply_values(template(deploy)["job_configuration"], variables)
    return _KINDS[deploy.type].job(name, configuration)


def environment(deploy: Deploy) -> dict[str, str]:
    """Secrets stay references, which the worker resolves as it starts a job."""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), str(deploy.cpus))
    secrets = {
        name: f"{{{{ prefect.blocks.secret.{block} }}}}" for name, block in deploy.secrets.items()
    }
    in_container = threads | {"PREFECT_FLOW_RUN_EXECUTE_SIGTERM_BEHAVIOR": "reschedule"}
    shared = {"OMP_WAIT_POLICY": "passive"} | ({} if deploy.type == "process" else in_container)
    return shared | deploy.env | secrets
