"""Running the manual's examples as a reader would, beside a demo. `test_demo.py` has the demo."""

import contextlib
import doctest
import os
import re
import shlex
import subprocess

import numpy as np
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.commands import SCRIPT
from tests.docs.manual import PAGES, read, shell_lines
from tradewind.synthetic.world import World
from tradewind_flows.cli import main

TUTORIAL = "docs/tutorial.md"
OTHER_PAGES = [page for page in PAGES if page != TUTORIAL]
_ON_FILES = (
    r"tradewind (convert|enso|teleconnection|score|blocking|feedback|report) .*(-o [a-z]|\.nc)"
)


def furnish(folder, root):
    """Put the demo there, and small files under the names that the examples use."""
    (folder / "demo").symlink_to(root)
    world = World(ocean_spacing=10, air_spacing=15, blocking_effect=1)
    run = world.observed("ssp585")
    sst, weather = world.sst(run, (1870, 2030)), world.weather(run)
    files = {
        "sst.nc": sst,
        "ersst.nc": sst,
        "tos_historical_1.nc": sst.sel(time=slice("2014")),
        "tos_ssp585_1.nc": sst.sel(time=slice("2015", None)),
        "warming.nc": xr.ones_like(sst[0]).assign_attrs(units="K"),
        "tas.nc": world.air_temperature(run, (1980, 2012)),
        "z500.nc": weather.monthly((1950, 2020)),
        "era5.nc": weather.monthly((1980, 2020)),
        "amip/zg_1.nc": world.weather(run, draw=1).monthly((1980, 2020)),
        **{f"z500.{year}.nc": weather.daily(year) for year in range(2000, 2004)},
    }
    (folder / "amip").mkdir()
    for name, field in files.items():
        field.to_netcdf(folder / name)


def run_commands(page, folder):
    """Run the page's commands on files. Returns what they wrote, with the command's name."""
    written = []
    for line in shell_lines(read(page)):
        if not re.match(_ON_FILES, line):
            continue
        words = shlex.split(re.sub(r"\b(ROOT|URL)\b", "demo", line))[1:]
        with contextlib.chdir(folder):
            done = CliRunner().invoke(main, words, catch_exceptions=False)
        assert done.exit_code == 0, f"{line}\n{done.output}"
        if "-o" in words and (output := words[words.index("-o") + 1]).endswith(".zarr"):
            written.append(xr.open_zarr(folder / output, chunks=None).load())
    return written


def run_python(page, folder):
    """Run the page's Python, with the names that its text leaves to the reader."""
    maps = np.random.default_rng(0).normal(size=(8, 16, 16))
    amplitudes = maps.mean((1, 2))
    names = {"tradewind": tradewind, "xr": xr, "root": "demo", "ROOT": "demo"}
    names |= {"x": maps, "y": amplitudes, "x_val": -maps, "y_val": amplitudes}
    with contextlib.chdir(folder):
        for block in read(page).blocks("python"):
            exec(block, dict(names))


def run_docstring(name, folder):
    """Run the examples of an exported function. Returns how many failed and how many there are."""
    text = getattr(tradewind, name).__doc__
    test = doctest.DocTestParser().get_doctest(text, {"tradewind": tradewind}, name, None, None)
    with contextlib.chdir(folder):
        return doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)


def follow_tutorial(folder, root):
    """Take its offline steps word for word, in an empty folder. Returns what the commands print."""
    (folder / "demo").symlink_to(root)
    run_python(TUTORIAL, folder)
    sections = read(TUTORIAL).sections
    files, study = sections["2-analyse-a-file"], sections["3-run-a-study"]
    (folder / "study.yaml").write_text(*study.blocks("yaml"))
    script = "".join([*files.blocks("sh"), *study.blocks("sh")])
    path = {"PATH": f"{SCRIPT.parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], capture_output=True, text=True, cwd=folder, env=os.environ | path
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not re.search("Traceback|Warning", done.stderr), done.stderr
    return done.stdout
