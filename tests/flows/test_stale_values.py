"""Whatever decides a value is in its key, and whatever a release says of its inputs still holds."""

import json
import os
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

import tradewind
from tests.commands import named, update
from tests.flows.graphs import CONFIG, Fit, Publish, Simulate, use, write_sst
from tests.flows.plugins import edit
from tests.servers import serve
from tradewind.store import datasets, releases
from tradewind.store.root import Root
from tradewind_flows.cli import main

RUN = "pacemaker/run/goga/1-1"


def run(config, may_start="by hand"):
    scheduler = update(config, config.parent / "root", may_start)
    assert not scheduler.failures
    return scheduler


def published(config):
    return tradewind.open(config.parent / "root", "pacemaker")


@pytest.fixture
def config(plugged, monkeypatch):
    """Three tiny jobs, of which the simulation is pinned. The headline is the first year's SST."""
    use(monkeypatch, Fit(), Simulate(when="on request"), Publish())
    write_sst(plugged.with_name("sst.nc"))
    plugged.write_text(CONFIG)
    return plugged


def test_adding_or_editing_a_recipe_reads_the_files_again(config):
    write_sst(config.with_name("sst.nc"), 24)  # scaled, the usual step of 5 K would be refused
    run(config, "on request")
    edit(config, "sst.nc", "sst.nc, recipe: 'our_recipe:Scale'")
    run(config, "on request")
    assert published(config).headline == "27"

    edit(config.with_name("our_recipe.py"), "1.125", "1.25")
    assert named(run(config), "stale") == {"simulate"}
    assert published(config).headline.startswith("27 [STALE")
    run(config, "on request")
    assert published(config).headline == "30"

    edit(config.with_name("our_recipe.py"), "class Scale", "# A comment.\nclass Scale")
    assert named(run(config), "done") == {"sst"}
    assert not named(run(config), "done")


def test_data_that_an_earlier_version_of_a_recipe_read_are_not_last_good_data(config):
    write_sst(config.with_name("sst.nc"), 24)  # scaled, the usual step of 5 K would be refused
    edit(config, "sst.nc", "sst.nc, recipe: 'our_recipe:Scale'")
    run(config, "on request")
    edit(config.with_name("our_recipe.py"), "dataset.sst * 1.125", "dataset.typo")
    scheduler = update(config, config.parent / "root")
    assert "our_recipe.py, line" in scheduler.steps["sst"].reason
    assert scheduler.steps["fit"].state == "blocked"


def test_a_query_may_select_other_data_and_a_renewed_signature_reruns_nothing(config):
    contents = {}
    for member in "12":
        write_sst(path := config.with_name("sst.nc"), 20 + int(member))
        contents[member] = path.read_bytes()
    assert len(contents["1"]) == len(contents["2"])
    same_date = {"Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT"}
    with serve(config.parent) as server:
        server.routes["/a.nc"] = lambda request: (200, same_date, contents[request.path[-1]])
        address = server.url.replace("://", "://me:first@")
        edit(config, "sst.nc", f"'{address}/a.nc?sig=old&member=1'")
        run(config, "on request")
        edit(config, "member=1", "member=2")
        run(config, "on request")
        assert published(config).headline == "22"

        edit(config, "sig=old", "sig=new")
        assert named(run(config, "on request"), "done") == {"sst"}
        edit(config, "first", "second")
        assert not named(run(config, "on request"), "done")


def test_an_edit_of_an_emulator_or_of_what_it_imports_makes_its_runs_stale(plugged):
    run(plugged, "on request")
    before = published(plugged).composite.load()
    assert not named(run(plugged, "on request"), "done")

    edit(plugged.with_name("our_physics.py"), "20", "40")
    scheduler = run(plugged)
    assert named(scheduler, "stale") == {RUN}
    assert "the code of our_model changed" in scheduler.steps[RUN].reason
    assert "[STALE" in published(plugged).headline
    run(plugged, "on request")
    assert "STALE" not in published(plugged).headline
    np.testing.assert_allclose(published(plugged).composite, 2 * before, atol=0.01)

    edit(plugged.with_name("our_model.py"), "5200", "5300")
    edit(plugged, "record: [1980, 2009]", "record: [1980, 2010]")
    run(plugged, "on request")  # an extension must not continue the run of the old code
    artifact = releases.channel(Root(plugged.parent / "root"), "pacemaker").latest().artifact(RUN)
    assert len(artifact.folders) == 1


def test_the_content_of_an_emulators_weights_decides_and_not_their_signature(plugged):
    (weights := plugged.with_name("weights.bin")).write_bytes(b"first")
    with serve(plugged.parent) as server:
        more = f"weights: '{server.url}/weights.bin?unusual=A', server: 'x://y?v=1&token=A'"
        edit(plugged, 'Slab"', f'Slab", {more}')
        run(plugged, "on request")
        edit(plugged, "=A", "=B")
        assert {step.state for step in run(plugged, "on request").steps.values()} == {"current"}

        edit(plugged, "v=1", "v=2")
        assert "`emulator` changed" in run(plugged).steps[RUN].reason
        edit(plugged, "v=2", "v=1")
        weights.write_bytes(b"other")
        assert "`emulator.weights` changed" in run(plugged).steps[RUN].reason

        edit(plugged, "unusual=B", "unusual=A")
        server.routes["/weights.bin"] = lambda _: (403, {}, b"the signature has expired")
        assert not named(run(plugged), "stale")


def test_the_note_on_late_data_goes_when_the_provider_is_back(config, monkeypatch):
    run(config, "on request")
    (sst := config.with_name("sst.nc")).rename(away := config.with_name("away.nc"))
    use(monkeypatch, Fit(scale=2), Simulate(when="on request"), Publish())
    update(config, config.parent / "root", "on request")
    assert published(config).headline == "40 [LATE DATA: sst ends in 2001-12]"
    assert not named(update(config, config.parent / "root"), "done")
    away.rename(sst)
    assert "pacemaker/release" in named(run(config), "done")
    assert published(config).headline == "40"
    assert "caveats" not in published(config).attrs
    assert not named(run(config), "done")


def test_the_note_on_late_data_follows_their_last_month(config):
    edit(config, "sst.nc", "sst.nc, overdue_days: 60")
    run(config, "on request")
    write_sst(config.with_name("sst.nc"), months=26)
    run(config)
    assert published(config).headline == "20 [LATE DATA: sst ends in 2002-02]"
    edit(config, "60", "never")
    run(config)
    assert published(config).headline == "20"


def test_a_corrected_licence_or_citation_reaches_a_release_and_costs_no_simulation(config):
    run(config, "on request")
    write_sst(config.with_name("sst.nc"), 21)
    assert named(run(config), "stale") == {"simulate"}
    for old, new, stated in [
        ("sst.nc", "sst.nc, citation: Smith", "Smith (not stated)"),
        ("Smith", "Smyth, licence: CC0", "Smyth (CC0)"),
    ]:
        edit(config, old, new)
        scheduler = run(config)
        assert named(scheduler, "done") == {"sst", "pacemaker/release"}
        assert named(scheduler, "stale") == {"simulate"}
        assert stated in published(config).acknowledgement
    assert not named(run(config), "done")

    study = releases.channel(Root(config.parent / "root"), "pacemaker")
    study.withdraw("000003", "a wrong name")  # the same numbers as the current release
    edit(config, "CC0", "CC BY")
    assert "pacemaker/release" in named(run(config), "done")


def test_a_recipes_own_corrected_citation_reaches_its_dataset_and_a_release(config, monkeypatch):
    run(config, "on request")
    monkeypatch.setattr("tradewind_recipes.recipe.Recipe.citation", "Corrected")
    run(config)
    root = Root(config.parent / "root")
    assert (
        datasets.open_copy(root, datasets.channel(root, "sst").latest()).references == "Corrected"
    )
    assert "Corrected" in published(config).acknowledgement


def status(config, *options):
    done = CliRunner().invoke(main, ["status", str(config), *map(str, options), "--json"])
    return done.exit_code, json.loads(done.stdout)["overdue"]


@pytest.mark.parametrize("differs", ["pacemaker", "sources.ersstv5"])
def test_status_says_when_the_result_is_another_configurations(plugged, differs):
    first, root = plugged, plugged.parent / "root"
    run(first, "on request")
    second = shutil.copy(first, first.with_name("second.yaml"))
    if differs == "pacemaker":
        edit(second, "samples: 100", "samples: 200")
    else:
        edit(second, "sst.mnmean.nc", "sst.mnmean.nc, recipe: 'our_recipe:Scale'")
    run(second, "on request")
    assert status(second) == (0, {})
    code, overdue = status(first)
    assert code == 1
    assert "is not the result of this configuration" in overdue["pacemaker"]
    assert f"`{differs}`" in overdue["pacemaker"]
    assert "NOT THE RESULT" in CliRunner().invoke(main, ["status", str(first)]).stdout

    run(first)
    assert (status(first)[0], status(second)[0]) == (0, 1)
    assert status(first, "--root", shutil.copytree(root, root.with_name("copy"))) == (0, {})
    moved = shutil.copytree(first.parent, first.parent.with_name(f"{os.getpid()}-{differs}"))
    assert status(moved / first.name) == (0, {})


def test_another_configurations_success_does_not_hide_a_failure(config):
    run(config, "on request")
    config.with_name("sst.nc").rename(config.with_name("other.nc"))
    update(config, config.parent / "root")
    (second := config.with_name("second.yaml")).write_text("sources: {other: {files: other.nc}}")
    with pytest.MonkeyPatch.context() as patch:
        use(patch)
        run(second)
    root = ("--root", config.parent / "root")
    assert status(second, *root) == (0, {})
    assert status(config, *root)[1].keys() == {"sst"}
