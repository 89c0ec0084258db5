"""The deployed update, month after month: a real Prefect server, a process worker and S3.

Each update is a fixture that builds on the one before and records what it left, so the tests can
run in any order. Secrets are planted throughout.
"""

import gzip
import io
import json
import os
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import fsspec
import pytest
import xarray as xr
from click.testing import CliRunner
from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.schemas import filters
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.states import Cancelling, Scheduled

import tradewind
from tests.buckets import bucket
from tests.orchestration import eventually, worker
from tests.servers import Handler, serve
from tradewind.store import datasets
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_flows.cli import main
from tradewind_flows.project import reference
from tradewind_flows.update import update
from tradewind_flows.watch import watch

SECRET = "planted7Secret"
CONFIG = """\
sources:
  gistemp: {{files: '{provider}/gistemp/gistemp1200_GHCNv4_ERSSTv5.nc.gz?token={secret}'}}
  second: {{recipe: gistemp, files: '{provider}/second.nc.gz?token=${{PROVIDER_TOKEN}}'}}
cmip6: {{files: served/cmip6/*/*.nc}}
ingest: {{large_mb: 20}}
feedback:
  {{models: SYNTH-A, products: [gistemp, second], network: {{seeds: 1, max_epochs: 1}},
   scenario_end: null, fine_tuning: false}}
deploy: {{name: story, pool: story, watch: null, notify: custom-webhook/ops, max_jobs: 2}}
"""
LARGE_ERROR_PAGE = b"<html>Service unavailable</html>".ljust(21_000_000)


class Provider(Handler):
    """It also takes the notifications."""

    def do_POST(self):
        self.server.told.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


def world(last_month, **changes):
    settings = {"ocean_spacing": 10, "air_spacing": 15, "scenarios": ("ssp245",)}
    return World(models=1, last_month=last_month, **settings, **changes)


def publish(served, last_month):
    _, gistemp, _ = world(last_month).write_observations(served)
    (served / "second.nc.gz").write_bytes(gistemp.read_bytes())
    backdate(served)


def revise(path, month):
    field = xr.load_dataset(io.BytesIO(gzip.decompress(path.read_bytes())), engine="scipy")
    field.tempanomaly.loc[month] += 0.25
    path.write_bytes(gzip.compress(field.to_netcdf(engine="scipy")))
    backdate(path.parent)


def backdate(served):
    """A date that is only seconds old does not count as a file's fingerprint."""
    for path in served.rglob("*.nc*"):
        if (changed := path.stat().st_mtime) > 1.5e9:
            os.utime(path, (changed - 1e9, changed - 1e9))


@pytest.fixture(scope="module")
def story(prefect_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployed")
    served, config = folder / "served", folder / "tradewind.yaml"
    world("2024-10").write(served)
    publish(served, "2024-10")
    with ExitStack() as stack:
        provider = stack.enter_context(serve(served, Provider))
        provider.told = []
        root = stack.enter_context(bucket("s3", folder))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("PROVIDER_TOKEN", SECRET)
        login = provider.url.replace("//", f"//user:{SECRET}@")
        config.write_text(CONFIG.format(provider=login, secret=SECRET))
        with temporary_settings({PREFECT_API_URL: prefect_server.url}):
            message = {"text": "{{body}}"}
            CustomWebhookNotificationBlock(name="ops", url=provider.url, json_data=message).save(
                "ops"
            )
            deployed = CliRunner().invoke(main, ["deploy", str(config), "--root", root])
        assert deployed.exit_code == 0, deployed.output
        options = json.dumps({"key": "testing", "secret": SECRET, "token": SECRET})
        stack.enter_context(
            worker(prefect_server.url, "story", folder / "worker.log", FSSPEC_S3=options)
        )
        yield SimpleNamespace(served=served, config=config, root=root, provider=provider)


def start(client, scheduled):
    """A scheduled run is one that the server's scheduler made, brought forward."""
    deployment = client.read_deployment_by_name("tradewind-update/story")
    if not scheduled:
        return client.create_flow_run_from_deployment(deployment.id)
    own = filters.DeploymentFilter(id={"any_": [deployment.id]})
    future = filters.FlowRunFilter(state={"type": {"any_": ["SCHEDULED"]}})
    run, *_ = eventually(
        lambda: client.read_flow_runs(deployment_filter=own, flow_run_filter=future)
    )
    client.set_flow_run_state(run.id, Scheduled(), force=True)
    return run


def ending(client, run):
    return eventually(lambda: (s := client.read_flow_run(run.id).state).is_final() and s)


def children(client, run):
    own = filters.FlowRunFilter(parent_flow_run_id={"any_": [run.id]})
    return {child.name: child for child in client.read_flow_runs(flow_run_filter=own)}


def status(story):
    done = CliRunner().invoke(main, ["status", str(story.config), "--root", story.root])
    return done.exit_code, done.output


@pytest.fixture(scope="module")
def client(prefect_server):
    with (
        temporary_settings({PREFECT_API_URL: prefect_server.url}),
        get_client(sync_client=True) as client,
    ):
        yield client


def run_update(story, client, scheduled):
    """Run an update to its end, and record what a later one would change."""
    state = ending(client, run := start(client, scheduled))
    return SimpleNamespace(
        run=run,
        state=state,
        children=children(client, run),
        status=status(story),
        release=tradewind.open(story.root, "feedback"),
        revised=datasets.channel(Root(story.root), "second").latest().revised,
        told=list(story.provider.told),
    )


@pytest.fixture(scope="module")
def first(story, client):
    return run_update(story, client, scheduled=False)


@pytest.fixture(scope="module")
def revised(story, client, first):
    publish(story.served, "2024-11")
    revise(story.served / "second.nc.gz", "2024-03")
    return run_update(story, client, scheduled=True)


@pytest.fixture(scope="module")
def broken(story, client, revised):
    world("2024-12").write_observations(story.served)
    (story.served / "second.nc.gz").write_bytes(LARGE_ERROR_PAGE)
    backdate(story.served)
    recorded = run_update(story, client, scheduled=True)
    eventually(lambda: story.provider.told)
    recorded.watch = watch(reference("story"), return_state=True)
    recorded.told = list(story.provider.told)
    return recorded


@pytest.fixture(scope="module")
def cancelled(story, client, broken):
    """The last states of an update and of its child, when it is cancelled during a download."""
    asked, released = threading.Event(), threading.Event()

    def hang(request):
        if request.command == "GET":
            asked.set()
            released.wait()

    story.provider.routes["/second.nc.gz"] = hang
    try:
        run = start(client, scheduled=False)
        eventually(asked.is_set)
        client.set_flow_run_state(run.id, Cancelling())
        return ending(client, run), ending(client, children(client, run)["second"])
    finally:
        released.set()


def test_the_first_update_gives_each_heavy_job_a_flow_run(first, client):
    assert first.state.name == "Completed", first.state.message
    assert first.children.keys() >= {
        *("feedback/train", "feedback/attribute/gistemp", "feedback/attribute/second")
    }
    for child in first.children.values():
        assert child.state.is_completed()
        assert child.parameters.keys() == {"config", "order", "gpu"}
    (artifact,) = client.read_artifacts(
        flow_run_filter=filters.FlowRunFilter(id={"any_": [first.run.id]})
    )
    assert f"{first.release.feedback[-1]:.2f} W m-2 K-1" in artifact.data
    assert "results/feedback/releases/000001.html" in artifact.data
    assert first.status[0] == 0
    assert not first.told


def edges(client, run):
    """The names of each step's parents, in the graph that Prefect's UI draws."""
    nodes = dict(client.request("GET", f"/flow_runs/{run.id}/graph-v2").json()["nodes"])
    # Prefect adds a suffix to a task's name.
    names = {
        id: n["label"].rpartition("-")[0] for id, n in nodes.items() if n["kind"] == "task-run"
    }
    return {name: {names[p["id"]] for p in nodes[id]["parents"]} for id, name in names.items()}


def test_prefect_shows_each_step_with_its_dependencies(first, client):
    eventually(lambda: edges(client, first.run).get("feedback/release"))
    found = edges(client, first.run)
    assert found["gistemp"] == set()
    assert found["feedback/train"] == {"feedback/samples/SYNTH-A"}  # both ran in containers
    assert found["feedback/attribute/second"] == {"feedback/train", "second"}
    assert found["feedback/provisional/second"] == {"feedback/train", "second"}  # it ran locally
    assert found["feedback/release"] >= {"feedback/trust", "feedback/provisional/second"}


def test_one_scheduled_run_takes_a_revision_and_every_new_month(revised, client):
    assert revised.state.name == "Completed", revised.state.message
    assert client.read_flow_run(revised.run.id).auto_scheduled
    assert len(client.read_deployment(revised.run.deployment_id).schedules) == 1
    assert not revised.children  # no year is complete that was not before
    assert revised.revised == ["2024-03"]
    code, printed = revised.status
    assert code == 0
    assert printed.count("to 2024-11") == 2
    assert "    000001  " in printed
    assert revised.release.id == "feedback-000002"


def test_a_broken_provider_fails_the_run_and_blocks_nothing(story, broken, client):
    assert broken.state.is_failed()
    assert f"second: {story.provider.url}/second.nc.gz" in broken.state.message
    ended = {name: child.state.name for name, child in broken.children.items()}
    assert ended == {"second": "Refused", "feedback/attribute/gistemp": "Completed"}
    release = broken.release
    assert release.id == "feedback-000003"
    assert "[LATE DATA: second ends in 2024-11]" in release.headline
    assert "second could not be updated. Its last good data end in 2024-11" in release.caveats
    assert "second.nc.gz" in broken.told[0]["text"]
    assert eventually(lambda: "second" in edges(client, broken.run).get("feedback/release", ()))

    code, printed = broken.status
    assert code == 1
    assert printed.count("OVERDUE") == printed.count("OVERDUE second") == 1
    assert broken.watch.is_failed()
    assert "tradewind-watch" in broken.told[1]["text"]


def test_cancelling_the_update_cancels_its_children(cancelled):
    update, child = cancelled
    assert update.is_cancelled()
    assert child.is_cancelled()


def test_no_secret_is_in_a_log_a_parameter_a_manifest_or_a_report(
    story, cancelled, client, prefect_server, capfd
):
    with pytest.raises(tradewind.TradewindError) as refused:
        update(str(story.config), f"s3://user:{SECRET}@bucket/root?token={SECRET}")
    fs, path = fsspec.url_to_fs(story.root)
    stored = fs.cat([name for name in fs.find(path) if name.endswith((".json", ".html", "attrs"))])
    assert any(name.endswith(".html") for name in stored)
    logs = [*prefect_server.home.glob("prefect.db*"), prefect_server.home / "server.log"]
    places = stored | {
        str(p): p.read_bytes() for p in (*logs, story.config.with_name("worker.log"))
    }
    places["printed"] = repr(
        [refused.value, story.provider.told, status(story), capfd.readouterr()]
    ).encode()
    assert [name for name, data in places.items() if SECRET.encode() in data] == []
    assert any(
        "second: failed" in line.message
        for line in client.read_logs(limit=200, sort="TIMESTAMP_DESC")
    )
