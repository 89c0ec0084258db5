"""One deployed update of the toy study, and what must be true of it whatever happens."""

import json
import os
import random
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import s3fs
import xarray as xr
import yaml

from tests.cluster import machine
from tests.cluster.machine import CODE, FOLDER, command, daemon, say, until

PASSWORD = "rig:password"
API = "http://127.0.0.1:4200/api"
BUCKET = {"key": "testing", "secret": "testing-only", "endpoint_url": "http://127.0.0.1:9000"}
PARTS = [f"fanout/part/{number}" for number in range(4)]
"""The first has the GPU. Two of the others run at once, so one has to wait."""
OUTAGE_SECONDS = 240
"""A concurrency lease killed an update after 227."""
_LEDGER = "http://127.0.0.1:8000"
_FINAL = "COMPLETED", "FAILED", "CRASHED", "CANCELLED"


class _Ledger(BaseHTTPRequestHandler):
    """Hears from the jobs, tells them when to finish, and takes the notifications."""

    def do_GET(self):
        _, event, part = self.path.split("/", 2)
        self.server.story.events.append((event, part))
        self._reply(b"go" if part in self.server.story.released else b"wait")

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.story.told.append(message["text"])
        self._reply(b"")

    def _reply(self, body):
        with suppress(ConnectionError):  # the job was killed
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Story:
    """The bucket, the ledger and the count of faults. It talks to Prefect as an operator would."""

    def __init__(self):
        self.events, self.told, self.released = [], [], set()
        self.faults, self.interruptions = Counter(), Counter()
        self.random = random.Random(int(os.environ["SEED"]))
        self._api = httpx.Client(base_url=API, auth=tuple(PASSWORD.split(":")), timeout=120)
        ledger = ThreadingHTTPServer(("127.0.0.1", 8000), _Ledger)
        ledger.story = self
        threading.Thread(target=ledger.serve_forever, daemon=True).start()
        daemon(
            *("minio", "minio", "server", "/var/lib/minio", "--address=127.0.0.1:9000"),
            MINIO_ROOT_USER=BUCKET["key"],
            MINIO_ROOT_PASSWORD=BUCKET["secret"],
            MINIO_UPDATE="off",
            MINIO_BROWSER="off",
        )
        machine.install_code()
        until("the bucket", lambda: _answers(f"{BUCKET['endpoint_url']}/minio/health/cluster"))
        self._bucket = s3fs.S3FileSystem(**BUCKET, use_listings_cache=False)
        self._bucket.mkdir("rig")

    def deploy(self, **settings):
        """Create the blocks, and run `tradewind deploy` with these further settings."""
        until("Prefect's server", self.server_answers)
        for name in ("key", "secret"):
            self._save_block("secret", name, value=BUCKET[name])
        message = {"text": "{{body}}"}
        self._save_block("custom-webhook", "ops", url=_LEDGER, json_data=message, name="ops")
        deploy = {
            "image": machine.CPU_IMAGE,
            "cpus": 1,
            "max_gpus": 1,
            "schedule": None,
            "watch": None,
            "notify": "custom-webhook/ops",
            "env": {"AWS_ENDPOINT_URL": BUCKET["endpoint_url"]},
            "secrets": {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"},
        }
        study = {"parts": len(PARTS), "ledger": _LEDGER}
        file = {"root": "s3://rig/root", "fanout": study, "deploy": deploy | settings}
        Path(path := FOLDER / "tradewind.yaml").write_text(yaml.safe_dump(file))
        login = {"PREFECT_API_URL": API, "PREFECT_API_AUTH_STRING": PASSWORD}
        command("tradewind", "deploy", path, PYTHONPATH=str(CODE), **login)

    def _save_block(self, kind, block, /, **data):
        block_type = self._request("GET", f"/block_types/slug/{kind}")["id"]
        of_type = {"block_schemas": {"block_type_id": {"any_": [block_type]}}}
        schema = self._request("POST", "/block_schemas/filter", of_type)[0]["id"]
        document = {"name": block, "block_type_id": block_type, "block_schema_id": schema}
        self._request("POST", "/block_documents/", document | {"data": data})

    def _request(self, method, path, body=None):
        def attempt():
            with suppress(httpx.TransportError):
                reply = self._api.request(method, path, json=body)
                return None if reply.status_code == 503 else reply  # its database is busy

        return until(path, attempt).raise_for_status().json()

    def server_answers(self):
        return _answers(f"{API}/health")

    def pools(self):
        return self._request("POST", "/work_pools/filter", {})

    def runs(self, flow):
        """The runs of "update", "step" or "watch", oldest first."""
        query = {"flows": {"name": {"any_": [f"tradewind-{flow}"]}}}
        return self._request(
            "POST", "/flow_runs/filter", query | {"sort": "EXPECTED_START_TIME_ASC"}
        )

    def run_of(self, target):
        """The newest flow run of "update", or of a part."""
        if target == "update":
            return self.runs("update")[-1]
        return [run for run in self.runs("step") if run["name"] == target][-1]

    def start(self, flow):
        deployment = self._request("GET", f"/deployments/name/tradewind-{flow}/tradewind")
        self._request("POST", f"/deployments/{deployment['id']}/create_flow_run", {})

    def ending(self, flow):
        """The last state of a flow's newest run."""

        def look():
            return (state := self.runs(flow)[-1]["state"])["type"] in _FINAL and state

        return until(f"the end of the {flow}", look)

    def count(self, event):
        return Counter(part for kind, part in list(self.events) if kind == event)

    def begin(self):
        """Start the update, and return the three parts that then run."""
        self.start("update")
        self._until("three running jobs", lambda: len(self.count("started")) == 3)
        say("the update runs")
        return sorted(self.count("started"))

    def _until(self, what, look):
        def checked():
            state = self.run_of("update")["state"]
            assert state["type"] not in _FINAL, f"the update is {state['name']}: {state['message']}"
            return look()

        until(what, checked)

    def note(self, fault, target=None):
        """Count a fault, and the new start that it costs its target."""
        self.faults[fault] += 1
        if target:
            self.interruptions[target] += 1
        say(f"{fault}: {target or ''}")

    def recovery(self):
        """Wait until each interrupted job is back, and each new update has adopted all that run."""

        def adoptions():
            lines = self._request("POST", "/logs/filter", {"logs": {"text": {"query": "adopted"}}})
            return sum("adopted its running container" in line["message"] for line in lines)

        def is_back():
            started = self.count("started")
            return all(started[part] > self.interruptions[part] for part in started)

        self._until("the interrupted jobs", is_back)
        self._until("the adoptions", lambda: adoptions() >= 3 * self.interruptions["update"])
        say("recovered")

    def outage(self, stop, start, meanwhile, finishing):
        """Keep the server down while one job finishes. The update's own process must outlast it."""
        before = self.run_of("update")
        stop()
        until("the server to stop", lambda: not self.server_answers())
        self.note("server stopped and restarted")
        ends = time.monotonic() + OUTAGE_SECONDS
        self.released.add(finishing)
        meanwhile()
        until("a job to finish without the server", lambda: self.count("finished")[finishing])
        time.sleep(max(ends - time.monotonic(), 0))
        start()
        until("the server to return", self.server_answers)
        say("the server is back")
        self._until(
            "the update to start the job that had to wait",
            lambda: {run["name"] for run in self.runs("step")} == set(PARTS),
        )
        after = self.run_of("update")
        assert (after["id"], after["run_count"]) == (before["id"], before["run_count"])

    def death(self):
        """The update has been destroyed. The watch must say so, and start one that takes over."""
        assert not self.told
        dead = self.run_of("update")
        self.start("watch")
        assert self.ending("watch")["type"] == "FAILED"
        report = f"the update {dead['name']} crashed"
        until("the notification", lambda: any(report in message for message in self.told))
        assert [run["state_type"] for run in self.runs("update")][:-1] == ["CRASHED"]
        self.recovery()

    def finish(self):
        """Let all jobs go. Each must have started again only if it was itself interrupted."""
        self.released.update(PARTS)
        state = self.ending("update")
        assert state["name"] == "Completed", state["message"]
        assert self.count("finished") == dict.fromkeys(PARTS, 1)
        assert self.count("started") == {part: 1 + self.interruptions[part] for part in PARTS}
        assert all(run["state_type"] in _FINAL for run in self.runs("step"))
        assert len(self.runs("update")) == 2

        results = "rig/root/results/fanout"
        manifests = self._bucket.glob(f"{results}/releases/??????.json")
        assert [Path(path).stem for path in manifests] == ["000001"]
        latest = json.loads(self._bucket.cat(f"{results}/latest.json"))
        release = xr.open_zarr(f"s3://{results}/{latest['zarr']}", storage_options=BUCKET)
        assert float(release.total) == 0 + 1 + 4 + 9
        cpu = int(Path("/sys/fs/cgroup/cpuacct/cpuacct.usage").read_text()) / 1e9
        say(f"PASSED with seed {os.environ['SEED']} in {cpu:.0f} s of CPU: {dict(self.faults)}")


_PLAIN = httpx.Client(timeout=30)


def _answers(url):
    with suppress(httpx.TransportError):
        return _PLAIN.get(url).is_success
