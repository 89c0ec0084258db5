"""The configuration: one YAML file, validated by the settings of each of its sections."""

import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from pydantic import BaseModel, ValidationError, create_model, model_validator

from tradewind import plugins
from tradewind.cmip6 import Archives
from tradewind.config import yaml_files
from tradewind.config.deployment import Deploy
from tradewind.config.executors import Local, Slurm
from tradewind.engine.spec import spec_of
from tradewind.errors import TradewindError
from tradewind.settings import FILE_KEYS, Name, Settings
from tradewind.sources import Pipelines, Source
from tradewind.studies import STUDIES

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_TITLE = re.compile(r"\A(?!(?:root|device)\b)[^\s:#{%-][^:\n]*$", re.MULTILINE)
"""A first line of plain text. A setting that has lost its colon is not one."""
_SHAPES = {
    "tuple_type": "must be a list in brackets, as [1950, 2022] is for a period",
    **dict.fromkeys(("model_type", "dict_type"), "must hold settings, as in {name: value}"),
}
_LOCATION_KEYS = (*FILE_KEYS, "root", "scratch", "url", "stores")


# Each study adds an optional section, which a type checker cannot know.
if TYPE_CHECKING:
    _StudySections = Settings
else:
    _sections = {study: (spec_of(study).settings | None, None) for study in STUDIES}
    _StudySections = create_model("StudySections", __base__=Settings, **_sections)


class Config(_StudySections):
    """A study runs if it has a section. Every source is ingested, used or not."""

    root: str | None = None
    """The folder, `s3://` or `gs://` URL under which everything is stored.

    `--root` overrides it. Give each configuration its own root.
    """
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the networks run: `cpu`, `cuda`, or `auto` for a GPU if there is one.

    `cuda` fails without a GPU.
    """
    kernels: bool = True
    """Whether the networks use the compiled kernels. `false` runs plain torch, on any CPU."""
    sources: dict[Name, Source] = {}
    """The observations and other inputs, each under a name of your choice. All are ingested."""
    cmip6: Archives = Archives()
    ingest: Pipelines = Pipelines()
    local: Local = Local()
    slurm: Slurm | None = None
    deploy: Deploy = Deploy()

    @property
    def studies(self) -> dict[str, Settings]:
        """The section of each study that has one, by name."""
        return {study: section for study in STUDIES if (section := getattr(self, study))}

    @model_validator(mode="after")
    def _sources_exist(self) -> Self:
        known = ", ".join(self.sources) or "it is empty"
        for study, section in self.studies.items():
            for place, names in spec_of(study).sources(section).items():
                if absent := [name for name in names if name not in self.sources]:
                    raise ValueError(
                        f"{place} names '{absent[0]}', which is not in `sources` ({known})"
                    )
        return self


def load(path: str | Path) -> Config:
    """Read and validate a configuration. Raises `TradewindError` with each setting at fault.

    Parameters
    ----------
    path
        The YAML file.
    """
    return parse(yaml_files.read_text(path), path)


def parse(text: str, path: str | Path) -> Config:
    """Validate the text of a configuration.

    `${NAME}` and `${NAME:-default}` are replaced from the environment. A relative path starts from
    the file's folder, unless it comes from the environment. An emulator's module may lie there too.

    Parameters
    ----------
    text
        The YAML.
    path
        Where the file was, for messages and relative paths. It need not exist here.
    """
    tree = yaml_files.parse(_TITLE.sub("", text), path)
    try:
        if not isinstance(tree, dict):
            raise TradewindError("holds no settings. `tradewind init starter` writes some.")
        if isinstance(tree.get("sources"), dict):
            tree["sources"] = {name: entry or {} for name, entry in tree["sources"].items()}
        for section in (*STUDIES, "local", "slurm"):
            if tree.get(section, ...) is None:
                tree[section] = {}
        folder = Path(path).absolute().parent
        slurm = {"slurm": _resolve_slurm(tree.pop("slurm"), folder)} if "slurm" in tree else {}
        tree = _resolve(tree, folder, "") | slurm
        plugins.look_beside(tree, folder)
        return Config.model_validate(tree)
    except ValidationError as error:
        causes = [e for e in error.errors() if e["type"] != "too_short" or not e["input"]]
        problems = "".join(f"\n  {_describe(problem)}" for problem in causes or error.errors())
        raise TradewindError(f"{path} has errors:{problems}") from None
    except TradewindError as error:
        raise TradewindError(f"{path}: {error}") from None


def _resolve(node: Any, folder: Path, key: str, paths: tuple[str, ...] = _LOCATION_KEYS) -> Any:
    if isinstance(node, dict):
        return {name: _resolve(value, folder, name, paths) for name, value in node.items()}
    if isinstance(node, list):
        return [_resolve(value, folder, key, paths) for value in node]
    if not isinstance(node, str):
        return node
    text = _VARIABLE.sub(_substitute, node)
    is_path = key in paths or (key == "catalogue" and ".csv" in text)
    if not is_path or "://" in text:
        return text
    from_environment = (start := _VARIABLE.match(node)) and os.environ.get(start[1])
    return os.path.normpath((Path.cwd() if from_environment else folder) / Path(text).expanduser())


def _resolve_slurm(section: Any, folder: Path) -> Any:
    """Here `folder` and `image` are paths. `setup` keeps its variables, which may hold secrets."""
    if not isinstance(section, dict):
        return section
    paths = (*_LOCATION_KEYS, "folder", "image")
    return {
        key: value if key == "setup" else _resolve(value, folder, key, paths)
        for key, value in ({"folder": Slurm().folder} | section).items()
    }


def _substitute(reference: re.Match[str]) -> str:
    value = os.environ.get(reference[1]) or reference[2]
    if value is None:
        raise TradewindError(f"the environment variable {reference[1]} is not set. Set it.")
    return value


def _describe(problem: Any) -> str:
    """One line that never repeats the value, which may be a secret."""
    place = ".".join(map(str, problem["loc"]))
    message = _SHAPES.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        *section, key = problem["loc"]
        close = get_close_matches(str(key).lower(), _keys(section), 1)
        message = "unknown setting" + (f"; is it `{close[0]}`?" if close else "")
    return f"{place}: {message}" if place else message


def _keys(section: list[str | int]) -> list[str]:
    """The settings of the section at this place."""
    models: list[type[BaseModel]] = [Config]
    for name in section:
        fields = (model.model_fields[name] for model in models if name in model.model_fields)
        models = [inner for field in fields for inner in _models(field.annotation)] or models
    return [key for model in models for key in model.model_fields]


def _models(kind: Any) -> list[type[BaseModel]]:
    """The sections that a type holds, through any unions and containers."""
    if inner := get_args(kind):
        return [model for each in inner for model in _models(each)]
    return [kind] if isinstance(kind, type) and issubclass(kind, BaseModel) else []
