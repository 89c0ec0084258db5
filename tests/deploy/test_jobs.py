"""The jobs as Prefect's own workers render them."""

import asyncio
import json
import uuid

import pytest
import yaml
from click.testing import CliRunner
from kubernetes_validate import utils as kubernetes
from prefect.client.schemas.objects import FlowRun
from prefect.settings import PREFECT_API_KEY, PREFECT_API_URL, temporary_settings

from tradewind.config import parse
from tradewind.config.deployment import Deploy
from tradewind.engine.job import Resources
from tradewind.errors import TradewindError
from tradewind_flows.cli import main
from tradewind_flows.deploy import pools
from tradewind_flows.deploy.deployments import deployments

IMAGES = {"image": "registry.example/cpu:1", "gpu_image": "registry.example/gpu:1"}
TRAINING = Resources(gpu=True, memory_gb=16, hours=12)


def submitted(configuration, deploy, needs):
    """What a worker makes of a step, with the run's variables over the deployment's."""
    variables = deployments(deploy)[0].job_variables | pools.job_variables(deploy, needs)
    template = pools.template(deploy)
    with temporary_settings({PREFECT_API_URL: "http://127.0.0.1:9/api"}):
        job = asyncio.run(configuration.from_template_and_values(template, variables))
        job.prepare_for_flow_run(FlowRun(flow_id=uuid.uuid4(), name="enso/train/SYNTH-A"))
    return job, pools.render(deploy, "step", variables)


def validate(manifest):
    assert kubernetes.validate(manifest, kubernetes.latest_version(), strict=True)


@pytest.mark.parametrize("needs", [TRAINING, Resources(memory_gb=1.5)])
def test_kubernetes_jobs_are_valid_and_only_gpu_jobs_request_one(needs):
    from prefect_kubernetes.worker import KubernetesWorkerJobConfiguration

    cluster = {"gpu_nodes": {"pool": "a100"}, "image_pull_secrets": "registry.login"}
    deploy = Deploy(type="kubernetes", kubernetes=cluster, env={"LEVEL": 4}, **IMAGES)
    job, printed = submitted(KubernetesWorkerJobConfiguration, deploy, needs)
    pod = job.job_manifest["spec"]["template"]["spec"]
    with pytest.raises(kubernetes.ValidationError):
        validate(job.job_manifest)
    del pod["completions"], pod["parallelism"]
    validate(job.job_manifest)

    (container,) = pod["containers"]
    limits = {"memory": "16384Mi", "nvidia.com/gpu": "1"} if needs.gpu else {"memory": "1536Mi"}
    assert container["resources"]["limits"] == limits
    assert container["image"] == IMAGES["gpu_image" if needs.gpu else "image"]
    assert [t["key"] for t in pod["tolerations"]] == ["nvidia.com/gpu"] * needs.gpu
    assert pod["nodeSelector"] == (cluster["gpu_nodes"] if needs.gpu else {})
    assert job.job_manifest["spec"]["activeDeadlineSeconds"] > needs.hours * 3600
    assert pod["terminationGracePeriodSeconds"] > 30
    assert pod["imagePullSecrets"] == [{"name": "registry.login"}]

    spec = job.job_manifest["spec"]
    assert (
        "karpenter.sh/do-not-disrupt" in spec["template"]["metadata"]["annotations"]
    ) != needs.gpu
    assert (spec["backoffLimit"], spec["podReplacementPolicy"]) == (1, "Failed")
    assert "DisruptionTarget" in json.dumps(spec["podFailurePolicy"])
    on_sigterm = job.get_environment_variable_value("PREFECT_FLOW_RUN_EXECUTE_SIGTERM_BEHAVIOR")
    assert on_sigterm == "relinquish"

    shown = printed["spec"]["template"]["spec"]
    own, all_ = shown["containers"][0].pop("env"), container.pop("env")
    assert shown == pod
    assert {"name": "LEVEL", "value": "4"} in own and all(entry in all_ for entry in own)


@pytest.mark.parametrize("needs", [TRAINING, Resources()])
def test_docker_accepts_the_containers_settings(needs):
    from docker.types import HostConfig
    from prefect_docker.worker import DockerWorkerJobConfiguration

    deploy = Deploy(type="docker", docker={"network": "lab", "volumes": "/a:/b"}, **IMAGES)
    job, _ = submitted(DockerWorkerJobConfiguration, deploy, needs)
    host = HostConfig("1.45", mem_limit=job.mem_limit, **job.container_create_kwargs)
    assert host["Memory"] == needs.memory_gb * 2**30
    assert [r["Capabilities"] for r in host["DeviceRequests"]] == [[["gpu"]]] * needs.gpu
    assert (job.networks, job.volumes) == (["lab"], ["/a:/b"])


@pytest.mark.parametrize(
    ("needs", "machine"),
    [
        (TRAINING, ["a2-highgpu-1g", "NVIDIA_TESLA_A100", 1]),
        (Resources(memory_gb=40, hours=0.5), ["n1-highmem-8"]),
    ],
)
def test_vertex_jobs_get_a_machine_that_fits(needs, machine, monkeypatch):
    from prefect_gcp import GcpCredentials
    from prefect_gcp.workers.vertex import VertexAIWorkerJobConfiguration

    vertex = {"region": "us-central1", "service_account": "jobs@project.example"}
    deploy = Deploy(type="vertex-ai", vertex=vertex, **IMAGES)
    monkeypatch.setattr(GcpCredentials, "block_initialization", lambda _: None)  # seeks a login
    job, printed = submitted(VertexAIWorkerJobConfiguration, deploy, needs)
    (spec,) = job.job_spec["worker_pool_specs"]
    assert list(spec["machine_spec"].values()) == machine
    assert job.job_spec["maximum_run_time_hours"] > needs.hours
    assert job.job_spec["service_account_name"] == vertex["service_account"]
    assert printed["job_spec"]["worker_pool_specs"][0]["machine_spec"] == spec["machine_spec"]


@pytest.mark.parametrize(
    ("settings", "device", "expected"),
    [
        ({"type": "docker", **IMAGES}, "auto", True),
        ({"type": "docker", **IMAGES}, "cpu", False),
        ({"type": "docker", "image": "cpu"}, "auto", False),
        ({}, "auto", False),
        ({}, "cuda", True),
    ],
)
def test_a_job_is_promised_a_gpu_only_where_one_can_be_had(settings, device, expected):
    assert Deploy(**settings).on_gpu(TRAINING, device) is expected
    assert not Deploy(**settings).on_gpu(Resources(), device)


def test_a_dry_run_of_the_papers_prints_valid_jobs_and_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("CDSAPI_KEY", "planted-1")
    config, run = str(tmp_path / "tradewind.yaml"), CliRunner().invoke
    run(main, ["init", "papers", "-o", config])
    command = ["deploy", config, "--dry-run", "--root", "s3://user:planted-2@bucket/root"]
    with temporary_settings({PREFECT_API_KEY: "planted-3", PREFECT_API_URL: "http://127.0.0.1:9"}):
        text, data = run(main, command), run(main, [*command, "--json"])
    assert text.exit_code == data.exit_code == 0, text.output
    assert "planted" not in text.output + data.output
    assert "simulations" in text.stderr and "`root`" not in text.stderr

    found = json.loads(data.stdout)
    assert list(yaml.safe_load_all(text.stdout)) == list(found["jobs"].values())
    for manifest in found["jobs"].values():
        validate(manifest)
    assert "nvidia.com/gpu" in json.dumps(found["jobs"]["tradewind-step-gpu"])
    assert "{{ prefect.blocks.secret.cds-key }}" in json.dumps(found["jobs"]["tradewind-step"])
    due = [d["schedule"]["next"] for d in found["deployments"] if "update" in d["name"]]
    assert [day[8:] for day in due] == ["12T06:00:00+00:00"]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("{schedule: monthly}", "deploy.schedule: not a cron line"),
        ("{schedule: 0 6 32 * *}", "deploy.schedule: not a cron line"),
        ("{timezone: Mars/Olympus}", "deploy.timezone: not a time zone"),
        ("{type: kubernetes}", "needs `image`"),
        ("{type: vertex-ai, image: cpu}", "needs `vertex"),
        ("{silence_minutes: 0}", "deploy.silence_minutes"),
        ("{kubernetes: {image_pull_secrets: [Planted_Value]}}", "the name of a Secret"),
        ("{max_gpu: 1}", "is it `max_gpus`"),
        ("{env: {CDSAPI_KEY: planted}}", "CDSAPI_KEY looks like a credential"),
        ("{env: {MIRROR: 'https://me:planted@host.example'}}", "MIRROR looks like a credential"),
        ("{env: {A: b}, secrets: {A: c}}", "in both"),
        ("{secrets: {A: Planted_Value}}", "deploy.secrets.A: .* name of a"),
    ],
)
def test_bad_settings_are_explained_without_their_values(section, message):
    with pytest.raises(TradewindError, match=message) as refusal:
        parse(f"deploy: {section}", "tradewind.yaml")
    assert "planted" not in str(refusal.value).lower()
