import os
import signal
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import pytest
from dotenv import load_dotenv
from hypothesis import settings

REPOSITORY = Path(__file__).parents[1]

load_dotenv(REPOSITORY / ".ci" / "loopback.env", override=True)
_scratch = tempfile.TemporaryDirectory(prefix="tradewind-tests-")
os.environ["PREFECT_HOME"] = f"{_scratch.name}/prefect"
for _name in ("PREFECT_API_URL", "PREFECT_API_KEY", "PREFECT_PROFILE", "AWS_PROFILE"):
    os.environ.pop(_name, None)
os.environ["TRADEWIND_TEST_DATA"] = str(
    Path(os.environ.get("TRADEWIND_TEST_DATA", REPOSITORY.parent / "shared" / "data")).resolve()
)
os.environ.setdefault(
    "TRADEWIND_CMIP6_SST", str(Path(os.environ["TRADEWIND_TEST_DATA"]).with_name("cmip6-sst"))
)
# A shell's background job ignores Ctrl-C, and so would every command that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")

# Patterns of the modules that start servers, run whole updates or train for long.
SLOW = (
    *(f"{folder}/*" for folder in ("deploy", "faults", "flows", "real", "recipes", "studies")),
    "validation/*",
    "*/test_study.py",
    "*/test_*validation.py",
    "cli/test_choices.py",
    "cli/test_commands.py",
    "cli/test_limits.py",
    "cli/test_outputs.py",
    "diagnostics/blocking/test_climatology.py",
    "diagnostics/blocking/test_ensembles.py",
    "diagnostics/blocking/test_heights.py",
    "diagnostics/scorecard/*",
    "diagnostics/teleconnection/test_co*.py",
    "diagnostics/teleconnection/test_any_response.py",
    "enso/network/*",
    "enso/test_headline.py",
    "feedback/test_attribution.py",
    "feedback/test_sst_monitor.py",
    "feedback/test_training_range.py",
    "learning/test_plain_torch.py",
    "pacemaker/dlesym/*",
    "pacemaker/test_linear.py",
    "pacemaker/test_runs.py",
    "pacemaker/test_traits.py",
    "report/test_page.py",
    "store/test_releases.py",
    "store/test_store.py",
    "synthetic/*",
)


def pytest_collection_modifyitems(items):
    for item in items:
        module = item.path.relative_to(REPOSITORY / "tests").as_posix()
        if any(fnmatch(module, pattern) for pattern in SLOW):
            item.add_marker("slow")


def lacking(what):
    """Skip the test, or fail it on a machine that should have everything."""
    (pytest.fail if os.environ.get("TRADEWIND_REQUIRE_DATA") else pytest.skip)(what)


@pytest.fixture(scope="session")
def data():
    """The folder of real climate files."""
    folder = Path(os.environ["TRADEWIND_TEST_DATA"])
    if not folder.is_dir():
        lacking(f"no real data at {folder}: set TRADEWIND_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def cmip6_sst(data):
    """The module that reads the real models' SST. No test downloads it."""
    from validation import cmip6_sst

    if not cmip6_sst.local_folder().is_dir():
        lacking(f"no real models at {cmip6_sst.local_folder()}: set TRADEWIND_CMIP6_SST")
    return cmip6_sst
