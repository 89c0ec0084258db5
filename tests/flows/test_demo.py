import contextlib
import io
import json
import re
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
import xarray as xr

import tradewind as library
from tests import conventions
from tests.commands import named, tradewind, update
from tests.conftest import REPOSITORY
from tests.docs import examples
from tests.docs.examples import OTHER_PAGES
from tests.docs.manual import read
from tests.report.pages import Page
from tools.reference import variables
from tradewind.config import load
from tradewind.store.root import Root
from tradewind.synthetic.world import World
from tradewind_flows.demo import WORLD
from tradewind_flows.scheduler.scheduler import Scheduler


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder / "demo", tradewind("demo", cwd=folder, TRADEWIND_FIGURES="").stdout


def test_the_printed_lines_read_the_three_results(demo):
    _, printed = demo
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(printed[printed.index("import xarray") :])
    amplitude, height, feedback = map(float, output.getvalue().split())
    assert f"{amplitude:.2f} K" in printed
    assert f"{feedback:.2f} W m-2 K-1" in printed
    assert height < 0


def test_every_output_says_that_it_is_synthetic(demo):
    root, printed = demo
    assert printed.count("SYNTHETIC DATA") == 3
    # The checksums of the fixed addresses hold no result.
    manifests = [path for path in root.glob("[dar]*/**/*.json") if path.name != "checksums.json"]
    assert len(manifests) > 100
    assert all(json.loads(path.read_text())["synthetic"] for path in manifests)
    for store in root.glob("results/*/releases/*.zarr"):
        assert "SYNTHETIC" in xr.open_zarr(store).title


def test_the_results_are_near_the_worlds_truth(demo):
    root, _ = demo
    truth = WORLD.observed().windows()
    enso, feedback = (library.open(root, study) for study in ("enso", "feedback"))
    wrong = enso.network[enso.best == 0].values.tolist()
    assert wrong == ["SYNTH-C", "SYNTH-D", "SYNTH-G", "SYNTH-H"]  # those with the wrong physics
    end = enso.sel(scenario="ssp585", year=2100).load()
    future = WORLD.observed("ssp585").windows().amplitude.sel(year=2100)
    assert end.projection_lower < future < end.projection_upper < end.projection_lower + 0.8
    assert abs(end.projection - future) < abs(end.anchored_projection - future) / 2
    spread = WORLD.observed().indices().nino34[-360:].std()
    np.testing.assert_allclose(enso.observed_amplitude.sel(year=2024), spread, atol=0.05)
    assert feedback.feedback_lower[-1] < truth.feedback[-1] < feedback.feedback_upper[-1]
    assert np.sqrt(((feedback.feedback - truth.feedback) ** 2).mean()) < 0.2


def test_the_printed_reports_have_every_panel_of_every_figure(demo):
    _, printed = demo
    pages = [
        Page(Path(path).read_bytes()) for path in re.findall(r"\S+\.html$", printed, re.M)[-3:]
    ]
    assert [len(page.embedded("application/pdf")) for page in pages] == [6, 10, 3]
    for page in pages:
        assert not [attrs for _, attrs in page.tags if attrs.get("class") == "note"]
        assert all(b"SYNTHETIC DATA" in image for image in page.embedded("image/png"))
    assert all(b"STAND-IN" in image for image in pages[1].embedded("image/png"))


def test_the_released_networks_plot_their_results(demo):
    root, _ = demo
    world = World(ocean_spacing=10, air_spacing=15)
    sst = world.sst(run := world.observed(), (1870, 2024))
    pattern = (0 * sst[0] + 1).assign_attrs(units="K")
    for data in (sst, pattern):
        result = library.enso_project(data, root)
        drawn = library.plot(result).axes[0].lines[0].get_ydata()
        np.testing.assert_allclose(drawn, result.projection)
    result = library.feedback_estimate(world.air_temperature(run, (1980, 2012)), root)
    np.testing.assert_array_equal(
        library.plot(result).axes[0].lines[0].get_ydata(), result.feedback
    )


def test_every_kind_of_output_follows_cf_and_opens_without_a_warning(demo, tmp_path):
    stores = list(conventions.outputs(demo[0], tmp_path))
    assert len(stores) > 20
    faults = {str(store): conventions.faults(store, tmp_path) for store in stores}
    assert not {store: found for store, found in faults.items() if found}


@pytest.fixture(scope="module")
def desk(demo, tmp_path_factory):
    """A reader's folder, with the demo and files of their own."""
    folder = tmp_path_factory.mktemp("desk")
    examples.furnish(folder, demo[0])
    return folder


def test_the_tutorial_does_what_it_says(demo, tmp_path):
    assert "pacemaker, release 000001" in examples.follow_tutorial(tmp_path, demo[0])
    reports = [span for span in read(examples.TUTORIAL).spans if span.endswith(".html")]
    assert [(tmp_path / report).exists() for report in reports] == [True, True]
    config, root = tmp_path / "study.yaml", tmp_path / "study"
    assert not named(update(config, root), "done")
    config.write_text(config.read_text().replace("members: 2", "members: 3"))
    planned = Scheduler(load(config), Root(root)).run()
    assert {"sst", "z500", "pacemaker/fit"} <= named(planned, "current")
    assert "pacemaker/release" in named(planned, "todo")


@pytest.mark.parametrize("page", [page for page in OTHER_PAGES if read(page).blocks("python")])
def test_the_manuals_python_runs(desk, page):
    examples.run_python(page, desk)


@pytest.mark.parametrize("name", [name for name in library.__all__ if name[0].islower()])
def test_each_function_has_an_example_that_runs(desk, name):
    failed, attempted = examples.run_docstring(name, desk)
    assert attempted and not failed


def test_the_manuals_commands_run(desk):
    written = [output for page in OTHER_PAGES for output in examples.run_commands(page, desk)]
    assert len({output.tradewind_command for output in written}) >= 7


def test_the_page_of_variables_is_current(demo):
    page = (REPOSITORY / "docs/reference/variables.md").read_text("utf-8")
    assert page == variables.text(str(demo[0])), "run `make demo reference`"


@pytest.mark.parametrize("study", ["enso", "pacemaker", "feedback"])
def test_each_studys_notebook_runs_and_draws(demo, study, monkeypatch):
    monkeypatch.setenv("TRADEWIND_ROOT", str(demo[0]))
    notebook = nbformat.read(REPOSITORY / f"docs/notebooks/{study}.ipynb", 4)
    nbclient.execute(notebook, cwd=demo[0].parent, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]
