"""Oversized input is refused within a cap on memory and time, and any error says where it arose."""

import re
import subprocess

import netCDF4
import numpy as np
import pytest
from click.testing import CliRunner

from tests.commands import SCRIPT
from tests.docs.manual import read
from tests.flows.graphs import CONFIG, Fit, use, write_sst
from tests.settings import accepting
from tradewind import limits
from tradewind.config import load, parse
from tradewind.enso.network.settings import EnsembleSettings
from tradewind.store.root import Root
from tradewind_flows.cli import main
from tradewind_flows.scheduler.scheduler import Scheduler

STUDY = "root: root\nsources: {a: {files: a.nc}}\n"
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{last}'] * 9)}]\n"
    for last, name in zip("abcdefghi", "bcdefghij", strict=True)
)


def capped(*arguments, cwd):
    """The error of a command that has 4 GB of addresses and 20 s of processor time."""
    script = 'ulimit -v 4000000 -t 20 && exec "$@"'
    command = ["bash", "-c", script, "-", SCRIPT, *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY + "pacemaker: {sst: a, height: a, members: 100000}", "limit on members, 1000"),
        (STUDY + "enso: {models: A, observations: a, network: {learners: 1000000}}", "on learners"),
        (STUDY + "pacemaker: {sst: a, height: a, record: [1, 2000000000]}", "limit on years"),
        (BOMB, "line 5: with its aliases expanded, the file is over the limit on values"),
        (f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 5000}]", "limit on values"),
        ("a: &a [*a]", "line 1: an alias refers to a section that contains it"),
        ("a: &a {<<: *a}", "an alias refers to a section that contains it"),
        ("a: " + "[" * 5000, "limit on nesting"),
        ("".join(f"a{n}: &a{n} [{f'*a{n - 1}' * (n > 0)}]\n" for n in range(99)), "on nesting"),
        ("a: [" + "1," * 400_000 + "]", "limit on values"),
        ("#" * 2_000_000, "limit on bytes of a configuration"),
    ],
    ids=lambda text: text[-30:],
)
def test_an_oversized_configuration_is_refused_by_the_limits_name(tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text)
    assert message in capped("plan", "a.yaml", cwd=tmp_path)


def header(path, **sizes):
    """A file with these axes, of which none is written but a short one."""
    with netCDF4.Dataset(path, "w") as file:
        units = {"time": "days since 2000-01-01", "lat": "degrees_north", "lon": "degrees_east"}
        for name, size in sizes.items():
            file.createDimension(name, size)
            if name not in "yx":
                axis = file.createVariable(name, "f8", name, zlib=True)
                axis.units = units.get(name, "hPa")
                if size < 100_000:
                    axis[:] = np.linspace(15, 45, size)
        for name in ("lat", "lon") if "y" in sizes else ():
            file.createVariable(name, "f4", ("y", "x"), zlib=True).units = units[name]
        file.createVariable("sst", "f4", tuple(sizes), zlib=True).units = "degC"


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"time": 2, "lat": 17_999, "lon": 36_000}, "17,999 x 36,000 cells is over the limit"),
        ({"time": 2, "y": 17_999, "x": 36_000}, "limit on cells of a map"),
        ({"time": 2, "level": 9000, "lat": 720, "lon": 1440}, "limit on values of one time step"),
        ({"time": 2_000_000_000, "lat": 2, "lon": 2}, "limit on the length of an axis"),
    ],
)
def test_an_oversized_file_is_refused_from_its_header(tmp_path, sizes, message):
    header(tmp_path / "a.nc", **sizes)
    assert message in capped("convert", "a.nc", "-o", "out.zarr", cwd=tmp_path)


def test_an_oversized_mask_is_refused_from_its_header(tmp_path):
    header(tmp_path / "mask.nc", lat=17_999, lon=36_000)
    (tmp_path / "a.yaml").write_text(
        STUDY + "pacemaker: {sst: a, height: a, mask: {file: mask.nc}}"
    )
    assert "limit on cells of a map" in capped("plan", "a.yaml", cwd=tmp_path)


def test_every_whole_number_that_sizes_any_work_has_a_limit():
    huge = 10**9
    unbounded = accepting(huge, [huge], [1, huge]) - accepting(0.5, [0.5], [0.5, 0.5])
    assert {path.rpartition(".")[2] for path in unbounded} == {
        *("seed", "checkpoints"),  # labels
        *("max_epochs", "patience", "overdue_days", "retries", "max_jobs", "max_gpus", "cpus"),
        *("pooled_stride", "patch", "persistence"),  # the larger, the less work
    }


def test_settings_that_a_result_was_stored_with_stay_readable_beyond_a_limit():
    stored = EnsembleSettings.model_validate({"learners": 5000}, context=limits.STORED)
    assert stored.learners == 5000


def test_the_manual_states_every_limit():
    (table,) = read("docs/limits.md#sizes").tables
    stated = {row["Limit on"].plain: int(row["Most"].plain.replace(",", "")) for row in table}
    assert stated == {v.name: v.most for v in vars(limits).values() if isinstance(v, limits.Limit)}


@pytest.mark.parametrize("words", [["--debug", "enso", "events"], ["enso", "events", "--debug"]])
def test_an_unforeseen_error_shows_its_line_and_debug_gives_the_traceback(monkeypatch, words):
    def broken(*_, **__):
        raise KeyError("http://me:hunter" + "2@host/a")

    monkeypatch.setattr("tradewind.enso.api.statistics.enso_events", broken)
    debugged = CliRunner().invoke(main, [*words, "a.nc"])
    plain = CliRunner().invoke(main, ["enso", "events", "a.nc"])
    assert plain.exit_code == debugged.exit_code == 1
    line = broken.__code__.co_firstlineno + 1
    assert f"KeyError: 'http://host/a' (at cli/test_limits.py, line {line})" in plain.output
    assert ("Traceback" in plain.output, "Traceback" in debugged.output) == (False, True)
    assert "hunter2" not in debugged.output


def test_a_step_that_fails_in_a_library_names_our_line_too(tmp_path, monkeypatch):
    write_sst(tmp_path / "sst.nc")
    (tmp_path / "a.yaml").write_text(CONFIG)
    use(monkeypatch, Fit())
    monkeypatch.setattr(Fit, "run", lambda *_: np.linalg.inv(np.zeros((2, 2))))
    scheduler = Scheduler(
        load(tmp_path / "a.yaml"), Root(tmp_path / "root"), lambda _, work: work()
    ).run()
    place = r"\(at linalg/\w+\.py, line \d+, called from cli/test_limits\.py, line \d+\)"
    assert re.search(place, scheduler.steps["fit"].reason)


def test_a_long_list_of_files_is_within_the_limits():
    files = "".join(f"\n      - https://example.org/{'a' * 100}/{n}.nc" for n in range(5000))
    assert len(parse(f"sources:\n  a:\n    files:{files}", "a.yaml").sources["a"].files) == 5000
