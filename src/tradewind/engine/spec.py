"""How a study declares itself to the rest of Tradewind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

from tradewind.cmip6 import Inventory, Request
from tradewind.settings import Settings
from tradewind.sources import Ingest

if TYPE_CHECKING:
    import xarray as xr

    from tradewind.engine.job import Job
    from tradewind.plotting.builder import Drawing
    from tradewind.report.card import TrustCard

S = TypeVar("S", bound=Settings)
Check = Callable[[], str]
"""A check of `tradewind doctor`. It returns what it found, or raises an error with the remedy."""


@dataclass(frozen=True)
class Available:
    """The data that a study can build its jobs on."""

    datasets: Collection[str]
    """The names of the datasets that `sources` and `cmip6.output` yield."""
    find_runs: Callable[[Request], Inventory]
    """Searches the CMIP6 archives."""
    add_ingest: Callable[[Ingest], str]
    """Adds a CMIP6 run to the graph, and returns the name of its dataset."""


class StudySpec(ABC, Generic[S]):
    """All that shared code knows of a study. Its `study.py` holds one instance, named `STUDY`.

    Every command that reads a configuration imports `study.py`. The methods therefore import their
    jobs, figures and torch only when they are called.
    """

    name: ClassVar[str]
    """As in `studies.STUDIES`."""
    settings: type[S]
    """The model of its section of the configuration."""
    limits: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """The lowest and highest possible value of variables of the result, in their own units.
    They lie far beyond any climate, so that they stop a fault and never a surprising result."""
    uses_cmip6: ClassVar[bool] = False
    """Whether `doctor` should search the archives for its runs."""

    @abstractmethod
    def sources(self, settings: S) -> Mapping[str, Iterable[str]]:
        """Return the entries of `sources` that it reads, by the setting that names them.

        Parameters
        ----------
        settings
            Its section of the configuration.
        """

    @abstractmethod
    def jobs(self, settings: S, available: Available) -> "list[Job]":
        """Return its part of the graph: each job after its dependencies, and the release last.

        Parameters
        ----------
        settings
            Its section of the configuration.
        available
            The datasets and the CMIP6 runs that the jobs can read.
        """

    @abstractmethod
    def trust_card(self, result: "xr.Dataset") -> "TrustCard":
        """Return the evidence for and against a result, for the top of its report.

        Parameters
        ----------
        result
            A release, which may have been published by an earlier version.
        """

    def figures(self) -> "Mapping[str, Drawing]":
        """Return the function that draws each figure of the report, by title and in order."""
        return {}

    def explain_change(self, result: "xr.Dataset") -> str | None:
        """Return a sentence on why the headline moved since the last release, if that is known.

        Parameters
        ----------
        result
            The newer release.
        """
        return None

    def extra_files(self, result: "xr.Dataset") -> Mapping[str, bytes]:
        """Return the files to publish beside the Zarr store and the report, by suffix.

        Parameters
        ----------
        result
            The release that is being published.
        """
        return {}

    def checks(self, settings: S, device: str) -> Mapping[str, Check]:
        """Return its own checks for `tradewind doctor`, by name.

        Parameters
        ----------
        settings
            Its section of the configuration.
        device
            The `device` setting.
        """
        return {}


def spec_of(study: str) -> StudySpec:
    """Import a study's declaration.

    Parameters
    ----------
    study
        A name in `studies.STUDIES`.
    """
    return import_module(f"tradewind.{study}.study").STUDY


def device_check(device: str) -> dict[str, Check]:
    """Return the check of `doctor` for a study that trains networks.

    Parameters
    ----------
    device
        The `device` setting.
    """

    def check() -> str:
        import torch

        from tradewind.learning.devices import choose_device

        if choose_device(device).type == "cuda":
            return torch.cuda.get_device_name()
        return "the networks will train on the CPU. For a GPU, install a CUDA build of torch"

    return {"GPU": check}
