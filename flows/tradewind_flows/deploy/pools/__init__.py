"""The kinds of work pool: for each, a job template and the variables that size one job."""

from typing import Any

from prefect.utilities.templating import apply_values, find_placeholders

from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources
from tradewind_flows.deploy.pools import docker, kubernetes, process, vertex

_KINDS = {"process": process, "docker": docker, "kubernetes": kubernetes, "vertex-ai": vertex}


def job_variables(deploy: Deploy, resources: Resources, device: str = "auto") -> dict[str, Any]:
    """Return the variables that give one flow run its image, GPU, memory and time limit.

    Each key is always present, so that none is inherited from the deployment. The environment comes
    from the deployment alone.

    Parameters
    ----------
    deploy
        The `deploy` section.
    resources
        What the job needs.
    device
        The `device` setting.
    """
    return _KINDS[deploy.type].variables(deploy, resources, deploy.on_gpu(resources, device))


def template(deploy: Deploy) -> dict[str, Any]:
    """Return the pool's base job template. It holds no setting, so configurations can share it.

    Parameters
    ----------
    deploy
        The `deploy` section.
    """
    configuration = {"env": "{{ env }}", **_KINDS[deploy.type].CONFIGURATION}
    names = sorted(placeholder.name for placeholder in find_placeholders(configuration))
    return {
        "job_configuration": configuration,
        "variables": {"type": "object", "properties": {name: {"title": name} for name in names}},
    }


def render(deploy: Deploy, name: str, variables: dict[str, Any]) -> dict[str, Any]:
    """Return the job that a worker would submit, without its API login and the run's ids.

    Parameters
    ----------
    deploy
        The `deploy` section.
    name
        The name to give the job.
    variables
        The values of the template's placeholders.
    """
    configuration = apply_values(template(deploy)["job_configuration"], variables)
    return _KINDS[deploy.type].job(name, configuration)


def environment(deploy: Deploy) -> dict[str, str]:
    """Return the environment of every run.

    Secrets stay references, which the worker resolves as it starts a job.

    Parameters
    ----------
    deploy
        The `deploy` section.
    """
    threads = dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), str(deploy.cpus))
    secrets = {
        name: f"{{{{ prefect.blocks.secret.{block} }}}}" for name, block in deploy.secrets.items()
    }
    # Kubernetes replaces an interrupted container. Elsewhere Prefect must.
    on_sigterm = "relinquish" if deploy.type == "kubernetes" else "reschedule"
    in_container = threads | {"PREFECT_FLOW_RUN_EXECUTE_SIGTERM_BEHAVIOR": on_sigterm}
    shared = {"OMP_WAIT_POLICY": "passive"} | ({} if deploy.type == "process" else in_container)
    return shared | deploy.env | secrets
