"""`tradewind deploy` against a real server."""

import asyncio
import json
import uuid

import pytest
from click.testing import CliRunner
from prefect.blocks.system import Secret
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import FlowRun
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.utilities.importtools import import_object

from tests.servers import serve
from tradewind_flows.cli import main

CLUSTER = "type: kubernetes, image: 'registry.example/cpu:1'"


@pytest.fixture
def deploy(tmp_path):
    def run(settings, rest="root: s3://bucket/root", ok=True):
        (config := tmp_path / "tradewind.yaml").write_text(f"{rest}\ndeploy: {{{settings}}}\n")
        done = CliRunner().invoke(main, ["deploy", str(config)], catch_exceptions=False)
        assert (done.exit_code == 0) == ok, done.output
        return done.output

    return run


def registered(client, name):
    return {d.entrypoint.split(".")[-1]: d for d in client.read_deployments() if d.name == name}


def test_deploying_again_keeps_the_deployments_and_an_operators_pause(client, deploy):
    settings = f"{CLUSTER}, name: again, pool: again"
    assert "tradewind-update/again: `0 6 12 * *` UTC" in deploy(settings)
    first = registered(client, "again")
    assert {d.work_pool_name for d in first.values()} == {"again"}
    schedules = {role: len(d.schedules) for role, d in first.items()}
    assert schedules == {"update": 1, "watch": 1, "step": 0}
    assert first["update"].global_concurrency_limit is None  # its lease would not last an outage
    assert client.read_deployment_by_name(first["update"].parameters["steps"]) == first["step"]
    for each in first.values():
        assert import_object(each.entrypoint).name == client.read_flow(each.flow_id).name

    update = first["update"]
    client.update_deployment_schedule(update.id, update.schedules[0].id, active=False)
    deploy(f"{settings}, schedule: 30 2 20 * *, timezone: America/Denver, watch: null")
    second = registered(client, "again")
    assert {d.id for d in second.values()} == {d.id for d in first.values()}
    (monthly,) = second["update"].schedules
    assert (monthly.schedule.cron, monthly.schedule.timezone) == ("30 2 20 * *", "America/Denver")
    assert not monthly.active and not second["watch"].schedules


def test_deploying_lifts_the_concurrency_limit_of_an_earlier_version(client, deploy):
    flow = client.create_flow_from_name("tradewind-update")
    earlier = client.create_deployment(flow, "earlier", concurrency_limit=1)
    assert client.read_deployment(earlier).global_concurrency_limit
    deploy(f"{CLUSTER}, name: earlier, pool: earlier")
    assert client.read_deployment(earlier).global_concurrency_limit is None


def test_secrets_reach_the_job_and_nothing_that_the_server_shows(client, deploy):
    from prefect_kubernetes.worker import KubernetesWorkerJobConfiguration

    settings = f"{CLUSTER}, name: quiet, pool: quiet, secrets: {{CDSAPI_KEY: cds-key}}"
    assert "`deploy.secrets.CDSAPI_KEY`" in deploy(settings, ok=False)
    assert not registered(client, "quiet")

    Secret(value="planted-key").save("cds-key")
    printed = deploy(settings, "root: s3://user:planted-password@bucket/root")
    step, pool = registered(client, "quiet")["step"], client.read_work_pool("quiet")
    shown = [d.model_dump_json() for d in (*registered(client, "quiet").values(), pool)]
    assert "planted" not in printed + "".join(shown)

    render = KubernetesWorkerJobConfiguration.from_template_and_values
    job = asyncio.run(render(pool.base_job_template, step.job_variables))
    job.prepare_for_flow_run(FlowRun(flow_id=uuid.uuid4()))
    assert job.get_environment_variable_value("CDSAPI_KEY") == "planted-key"


def test_a_workers_own_pool_gets_our_template_unless_others_depend_on_it(client, deploy):
    for name in ("fresh", "busy"):
        client.create_work_pool(WorkPoolCreate(name=name, type="kubernetes"))
    client.create_deployment(client.create_flow_from_name("other"), "theirs", work_pool_name="busy")

    deploy(f"{CLUSTER}, name: fresh, pool: fresh")
    assert "tolerations" in json.dumps(client.read_work_pool("fresh").base_job_template)
    assert "deployment theirs depends" in deploy(f"{CLUSTER}, pool: busy", ok=False)
    assert client.read_work_pool("busy").base_job_template == {}
    assert "of type kubernetes, not process" in deploy("pool: fresh", ok=False)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("root: store", "`root` is /"),
        ("root: s3://a\nsources: {sst: {files: sst.nc}}", "`sources.sst.files` is /"),
        ("root: s3://a\ncmip6: {files: runs}", "`cmip6.files` is /"),
        (
            "root: s3://a\nsources: {ersstv5: }\n"
            "pacemaker: {sst: ersstv5, height: ersstv5, mask: {file: mask.nc}}",
            "`pacemaker.mask.file` is /",
        ),
        ("root: ${BUCKET:-s3://elsewhere}", "uses ${BUCKET}"),
        ("root: s3://a\ndevice: cuda", "no `deploy.gpu_image`"),
    ],
)
def test_what_would_fail_only_in_a_container_is_refused_now(deploy, monkeypatch, rest, message):
    monkeypatch.setenv("BUCKET", "s3://bucket")
    assert message in deploy(CLUSTER, rest, ok=False)


def test_a_mounted_root_and_a_passed_variable_are_no_obstacle(client, deploy, monkeypatch):
    monkeypatch.setenv("STORE", "/data/store")
    settings = "type: docker, image: cpu, pool: docker, docker: {volumes: '/srv:/data'}"
    deploy(f"{settings}, env: {{STORE: '${{STORE}}'}}", "root: ${STORE}")
    assert registered(client, "tradewind")["update"].job_variables["env"]["STORE"] == "/data/store"
    assert "with STORE set as it is here" in deploy("name: local, pool: local", "root: ${STORE}")


def test_a_missing_or_wrong_server_is_explained(deploy, tmp_path):
    with temporary_settings(restore_defaults={PREFECT_API_URL}):
        assert "no Prefect server" in deploy("", ok=False)
    with temporary_settings({PREFECT_API_URL: "http://127.0.0.1:9/api"}):
        assert "does not answer" in deploy("", ok=False)
    with serve(tmp_path) as site, temporary_settings({PREFECT_API_URL: site.url}):
        site.routes["/hello"] = lambda _: (401, {}, b"Unauthorized")
        assert "answered 401" in deploy("", ok=False)
