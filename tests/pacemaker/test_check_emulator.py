"""`tradewind check-emulator`, on the manual's example and on that example with planted mistakes."""

import json
import re
import sys
from itertools import count

import pytest
from click.testing import CliRunner

from tests.conftest import REPOSITORY
from tests.flows.plugins import MODEL
from tests.pacemaker import toy
from tradewind.pacemaker.jobs import checking
from tradewind_flows.cli import main

EXAMPLE = (REPOSITORY / "docs/emulators.md").read_text().split("```python\n")[1].split("```")[0]
CONFIG = """\
root: root
sources: {sst: {files: absent.nc}}
pacemaker: {sst: sst, height: sst, members: 2, emulator: {kind: "KIND"}}
"""
NUMBERS = count()


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(checking, "_SECONDS", 0)


def check(folder, code, name="SlabSettings", config=CONFIG):
    """Write the code beside a configuration, and return the command's report."""
    module = f"checked_{next(NUMBERS)}"
    (folder / f"{module}.py").write_text(code)
    (path := folder / "tradewind.yaml").write_text(config.replace("KIND", f"{module}:{name}"))
    done = CliRunner().invoke(main, ["check-emulator", str(path), "--json"])
    report = json.loads(done.stdout)
    assert done.exit_code == (not all(each["ok"] for each in report["checks"]))
    return report


def failures(report):
    return {each["check"]: each["detail"] for each in report["checks"] if not each["ok"]}


def test_the_example_passes_without_any_data(tmp_path):
    report = check(tmp_path, EXAMPLE)
    assert len(report["checks"]) == 9 and not failures(report)
    assert [path.name for path in (tmp_path / "root").iterdir()] == ["costs"]


def test_emulators_for_the_first_release_pass(tmp_path):
    assert not failures(check(tmp_path, f"from {toy.__name__} import *", "ToySettings"))
    (tmp_path / "our_physics.py").write_text("GAIN = 20")
    try:
        assert not failures(check(tmp_path, MODEL, "Slab", CONFIG.replace("s: 2", "s: 1")))
    finally:
        sys.modules.pop("our_physics", None)


NUDGE = "sst = nudging(sst, month"
MISTAKES = {
    "typo": ('state["sst"] - 20', 'state["SST"] - 20', "start and step", "KeyError", "SST"),
    "kelvin": (NUDGE, "sst = nudging(sst + 273, month", "start and step", "kelvin", "sst + 273"),
    "geopotential": ("[5200.0]", "[54e3]", "start and step", "Divide geopotential", "no_grad"),
    "tensor": ("f.cpu().numpy())", "f)", "start and step", "Tensor.*numpy", "no_grad"),
    "no time axis": ('"sst": sst[:, None]', '"sst": sst', "start and step", "shape", "no_grad"),
    "stuck": ("month + 1, fetch", "month, fetch", "start and step", "by 0 days", "no_grad"),
    "hours": ("step_days=30", "step_days=240", "determinism", "240 days", "step_days=240"),
    "unseeded": ("0.2 * ocean", "torch.randn_like(ocean)", "determinism", "seeded", "no_grad"),
    "random weights": (
        "torch.tensor([5200.0])",
        "5200 + torch.rand(1)",
        "determinism",
        "seed its weights",
        "class Slab:",
    ),
    "flipped": ("GLOBAL.points,", "np.flip(GLOBAL.points, 1),", "grid", "order", "class Slab:"),
    "lossy restart": ('"].cpu().numpy()', '"].half().numpy()', "restart", "Save all", "def save"),
    "in place": (
        '20 + self.memory * (state["sst"] - 20) + 0.2 * ocean\n        if nudging:\n'
        f'            {NUDGE} + np.timedelta64(15, "D"), step_days=30)',
        'state["sst"].add_(0.2 * ocean)\n        if nudging:\n'
        "            sst.copy_(nudging(sst, time, 30))",
        "overlap",
        "copies",
        "no_grad",
    ),
    "batch mean": ("0.2 * ocean", "0.2 * ocean.mean(0)", "members", "other members", "no_grad"),
    "one seed": ("[member.seed for", "[1 for", "members", "Member.seed", "def start"),
    "result dropped": (NUDGE, "nudging(sst, month", "prescribed SST", "from the target", "no_grad"),
    "state not nudged": ('state | {"sst": sst}', "state", "nudging", "in the state", "no_grad"),
}
"""The old text and the new, the first check that fails, its message, and text on its line."""


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_planted_mistake_is_named_with_its_file_and_line(tmp_path, mistake):
    old, new, name, message, at = MISTAKES[mistake]
    assert EXAMPLE.count(old) == 1
    code = EXAMPLE.replace(old, new)
    found, detail = next(iter(failures(check(tmp_path, code)).items()))
    assert found == name and re.search(message, detail), detail
    line = int(re.match(r"\w+/checked_\d+\.py, line (\d+): ", detail)[1])
    assert at in code.splitlines()[line - 1]
    assert not (tmp_path / "root" / "costs").exists()
