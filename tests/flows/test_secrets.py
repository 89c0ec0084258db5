"""No credential in a setting reaches the root, a log, a command's output or Prefect."""

import logging
import re
from contextlib import suppress
from urllib.parse import quote

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import tradewind
from tests.commands import named, update
from tests.flows.plugins import CONFIG
from tests.servers import serve
from tests.settings import accepting
from tradewind.config import load
from tradewind.pacemaker.masks import FileMask
from tradewind.redaction import conceal, redact, strip_credentials
from tradewind.synthetic.world import World
from tradewind_flows import update as flows
from tradewind_flows.cli import main

SECRET = "hunter2"
LOGIN, QUERY = f"me:{SECRET} {SECRET}@", f"?sig={SECRET}&unusual={SECRET}"
STUDY = CONFIG.replace(
    "experiments: goga", "experiments: pacemaker\n  free: {spin_up: 1, years: 9}"
)
OUTPUT = "datasets: [{models: SYNTH-A, variables: tas}]"
DLESYM = (
    "sources: {a: {files: ersstv5/sst.mnmean.nc}}\npacemaker: {sst: a, height: a, emulator: %s}"
)
RUN = "cmip6/SYNTH-A/tas.nc"
PLANTED = {
    (
        *("sources.files", "sources.url", "sources.options", "sources.licence", "sources.citation"),
        *("pacemaker.mask.file", "ingest.beam"),
    ): STUDY.replace(
        "{files: ersstv5/sst.mnmean.nc}",
        "{files: <ersstv5/sst.mnmean.nc>, recipe: 'our_recipe:Scale', "
        f"options: {{server: <api>, token: {SECRET}}}, "
        f"licence: 'see http://me:{SECRET}@127.0.0.1/terms', "
        f"citation: 'Data (2026), http://127.0.0.1/data?id=7&token={SECRET}'}}",
    )
    .replace("{files: ncep/hgt.mon.mean.nc}", "{recipe: ncep-z500-monthly, url: <HEIGHT>}")
    .replace("HEIGHT", "ncep/hgt.mon.mean.nc")
    .replace('Slab"}', f'Slab", weights: <mask.nc>, server: <api>, api_key: {SECRET}}}')
    + "  mask: {file: <mask.nc>}\ningest: {beam: {job_name: <api>}}",
    ("sources.options.path",): "sources: {era20c-z500: {url: <a>, years: [1900, 1900], "
    f"options: {{path: '{{year}}{{month}}.nc{QUERY}'}}}}}}",
    ("root",): "root: <root>\nsources: {a: {files: ersstv5/sst.mnmean.nc}}",
    ("ingest.scratch",): "sources: {a: {files: <ersstv5/sst.mnmean.nc>}}\ningest: {scratch: <a>}",
    ("cmip6.files",): f"cmip6: {{files: <{RUN}>, {OUTPUT}}}",
    ("cmip6.catalogue", "cmip6.stores"): f"cmip6: {{catalogue: <a.csv>, stores: <b>, {OUTPUT}}}",
    ("cmip6.esgf",): f"cmip6: {{esgf: <search>, {OUTPUT}}}",
    ("pacemaker.emulator.weights", "pacemaker.emulator.states"): DLESYM
    % "{kind: dlesym, weights: <mask.nc>, states: <mask.nc>}",
    ("cmip6.runs.files",): f"cmip6: {{{OUTPUT}, runs: [{{model: SYNTH-A, experiment: historical, "
    f"member: mine, files: <{RUN}>}}]}}",
    ("feedback.simulations.files",): "sources: {gistemp: {files: gistemp/*.gz}}\n"
    "cmip6: {files: cmip6/*/*.nc}\n"
    "feedback: {models: SYNTH-A, products: gistemp, years: [1975, 2014], scenario_end: null, "
    "fine_tuning: false, network: {seeds: 2, filters: [2, 2], max_epochs: 1}, simulations: {own: "
    f"{{model: SYNTH-A, experiment: historical, forcing: constant, years: [1975, 2014], "
    f"optional: true, files: <{RUN}>}}}}}}",
}
"""A configuration for each group of settings, with <path> for a URL that holds the secret."""
NO_ADDRESSES = {
    *("sources.recipe", "sources.variable", "sources.select", "cmip6.exclude"),
    *("cmip6.runs.select", "cmip6.runs.variable"),
    *("cmip6.datasets.select", "enso.institutions", "pacemaker.mask.variable"),
    *("pacemaker.emulator.kind", "deploy.docker.network", "deploy.kubernetes.gpu_nodes"),
    *(f"deploy.vertex.{name}" for name in ("service_account", "gpu_machine", "accelerator")),
}
"""The other settings that take any text."""


def test_a_secret_in_any_url_valued_setting_is_found_nowhere(
    plugged, client, prefect_server, capfd, caplog, monkeypatch
):
    example = "http://me:pw@host/a.nc?sig=1"
    takes_a_url = accepting(example, [example], {"name": example})
    assert takes_a_url == {setting for group in PLANTED for setting in group} | NO_ADDRESSES

    folder, printed = plugged.parent, []
    grid = {"lat": np.arange(-20.0, 21, 10), "lon": np.arange(150.0, 281, 10)}
    xr.DataArray(np.ones((5, 14)), grid, name="weight").to_netcdf(folder / "mask.nc")
    World(models=1, ocean_spacing=10, air_spacing=15).write(folder)
    run = next(folder.glob("cmip6/*/tas_*historical*")).relative_to(folder)
    (folder / "a.csv").write_text(
        "source_id,experiment_id,member_id,variable_id,table_id,grid_label,version,zstore\n"
        "SYNTH-A,historical,r1i1p1f1,tas,Amon,gn,20200101,gs://cmip6/a/\n"
    )
    monkeypatch.setattr("tradewind_recipes.retries.sleep", lambda _: None)
    caplog.set_level(logging.INFO, "tradewind")
    with serve(folder) as server:
        base = server.url.replace("://", f"://{LOGIN}")
        for refused in (False, True):
            for number, text in enumerate(PLANTED.values()):
                text = re.sub(r"<(\S+?)>", rf"'{base}/\1{QUERY}'", text.replace(RUN, str(run)))
                plugged.write_text(text if "root:" in text else f"root: root{number}\n{text}")
                with suppress(tradewind.TradewindError):
                    flows.update(str(plugged), load(plugged).root, simulate=number == 0)
                for command in ("plan", "status", "doctor", "deploy --dry-run"):
                    words = [*command.split(), str(plugged), "--json", "--debug"]
                    printed.append(CliRunner().invoke(main, words).output)
                printed.append(repr(load(plugged)))
            if not refused:
                for _, path in server.requests:
                    server.routes[path] = lambda _: (403, {}, b"")

    release = tradewind.open(folder / "root", "pacemaker")
    assert f"{server.url}/mask.nc" in release.settings
    assert "http://127.0.0.1/data?id=7 " in release.acknowledgement
    assert any(folder.glob("root4/datasets/cmip6-output/**/latest.json"))
    assert any("HTTP 403" in line.message for line in client.read_logs(sort="TIMESTAMP_DESC"))
    files = [*folder.glob("root*/**/*"), *prefect_server.home.iterdir()]
    places = {str(path): path.read_bytes() for path in files if path.is_file()}
    for text in (*printed, *capfd.readouterr(), caplog.text):
        places |= {line: line.encode() for line in text.splitlines()}
    assert [name for name, data in places.items() if SECRET.encode() in data] == []


PASSWORDS = st.text("abcXYZ019 /?#@:'\"%&=+é", max_size=8).map(lambda text: f"Q{text}Q")


@settings(max_examples=300)
@given(PASSWORDS, PASSWORDS, st.sampled_from(["host.example", "127.0.0.1:8080"]))
def test_a_password_of_any_characters_is_removed_and_the_address_stays(password, query, host):
    password, plain = password.replace("@", "@Q"), f"https://{host}/a b/c.nc"
    if re.search(r"@[^/?#@]*[ :][^@]*[/?#]", password):
        return  # what follows that @ cannot be told from a host
    assert redact(f"https://me:{password}@{host}/a b/c.nc?x={quote(query)}") == plain
    assert redact(f"{plain}?x={query}") == plain
    assert conceal(f"no https://me:{password}@{host}/c.nc?x={quote(query)}: 403") == (
        f"no https://{host}/c.nc: 403"
    )


@pytest.mark.parametrize(
    "url", ["hf://org/model@main", "http://127.0.0.1:80/a@b.nc", "/data/a?b:c@d.nc", "gs://b/a#1"]
)
def test_an_address_without_a_secret_stays_as_it_is(url):
    assert redact(url) == strip_credentials(url) == url


@pytest.mark.parametrize(
    "signature",
    [
        "token=A",
        "X-Amz-Algorithm=A&X-Amz-Credential=A&X-Amz-Date=A&X-Amz-Expires=A&X-Amz-Signature=A",
        "AWSAccessKeyId=A&Expires=A&Signature=A",
        "sv=A&st=A&se=A&sr=b&sp=r&sig=A",
    ],
)
def test_a_signature_is_told_from_a_query_that_selects(signature):
    for query in (f"{signature}&member=2", f"member=2&{signature}"):
        assert strip_credentials(f"https://h/a?{query}") == "https://h/a?member=2"


def test_settings_keep_their_secret_for_use_and_lose_it_when_serialised():
    mask = FileMask(file=f"http://{LOGIN}host/mask.nc{QUERY}")
    assert SECRET in mask.file == mask.model_dump()["file"]
    assert SECRET not in f"{mask} {mask!r} {mask.model_dump_json()} {mask.model_dump(mode='json')}"


@pytest.mark.parametrize(
    ("variable", "refused"),
    [
        (f'FSSPEC_S3: \'{{"secret": "{SECRET}"}}\'', True),
        (f'FSSPEC_S3: \'{{"client_kwargs": {{"aws_secret_access_key": "{SECRET}"}}}}\'', True),
        (f'GOOGLE_CREDENTIALS: \'{{"private_key": "{SECRET}"}}\'', True),
        (f'HEADERS: \'{{"Authorization": "Basic {SECRET}"}}\'', True),
        (f"CONNECTION: AccountName=a;AccountKey={SECRET}", True),
        (f"HTTPS_PROXY: me:{SECRET}@proxy:3128", True),
        (f"DATA: 'http://me:a {SECRET}@host/a'", True),
        (f"PGPASSWORD: {SECRET}", True),
        (f"wandb_apikey: {SECRET}", True),
        ('FSSPEC_S3: \'{"endpoint_url": "http://minio:9000", "anon": true}\'', False),
        ('FSSPEC_GS: \'{"token": "google_default"}\'', False),
        ("GOOGLE_APPLICATION_CREDENTIALS: /run/key.json", False),
        ("TOKENIZERS_PARALLELISM: false", False),
    ],
)
def test_a_credential_in_any_form_is_refused_in_the_deployed_environment(
    tmp_path, variable, refused
):
    (config := tmp_path / "a.yaml").write_text(f"root: root\ndeploy:\n  env:\n    {variable}")
    done = CliRunner().invoke(main, ["deploy", str(config), "--dry-run"])
    assert ("looks like a credential" in done.output, done.exit_code) == (refused, refused)
    assert SECRET not in done.output


def test_a_login_in_a_buckets_url_is_refused_before_its_client_repeats_it(tmp_path):
    for arguments in (["s3://KEY:{0}/{0}@bucket/a.nc", "a.zarr"], ["a.nc", "gs://a:{0}@b/a.zarr"]):
        source, output = (word.format(SECRET) for word in arguments)
        said = CliRunner().invoke(main, ["convert", source, "-o", output]).output
        assert "cannot hold a login" in said
        assert SECRET not in said


def test_a_run_whose_query_is_not_stored_is_not_fetched_without_it(tmp_path):
    World(models=1, ocean_spacing=10, air_spacing=15).write(tmp_path)
    run = next(tmp_path.glob("cmip6/*/tas_*historical*")).relative_to(tmp_path)
    (other := tmp_path / "other.nc").touch()
    with serve(tmp_path) as server:
        (config := tmp_path / "tradewind.yaml").write_text(
            f"cmip6: {{files: ['{server.url}/{run}?member=2', other.nc], {OUTPUT}}}"
        )
        (name,) = named(update(config, tmp_path / "root"), "done")
        other.unlink()
        server.requests.clear()
        scheduler = update(config, tmp_path / "root")
    assert "last good data stay in use" in scheduler.steps[name].reason
    assert not server.requests
