"""Reading YAML 1.2, within the limits on its size and on what its aliases expand to."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.resolver import VersionedResolver

from tradewind import limits
from tradewind.errors import TradewindError

_CHARACTERS_IN_A_VALUE = 200
"""A longer text counts as several values, so that aliases cannot multiply it without bound."""


def read_text(path: str | Path) -> str:
    """Return the text of a configuration file, without reading past the limit on its size.

    Parameters
    ----------
    path
        The YAML file.
    """
    try:
        with Path(path).open("rb") as file:
            data = file.read(limits.YAML_BYTES.most + 1)
        limits.YAML_BYTES.check(len(data), f"{path}: its size", "Name many files by a * pattern.")
        return data.decode("utf-8-sig")
    except FileNotFoundError:
        raise TradewindError(
            f"{path}: no such file. `tradewind init starter` writes one."
        ) from None
    except (OSError, UnicodeError) as error:
        raise TradewindError(f"{path}: cannot be read as UTF-8 text ({error}).") from None


def parse(text: str, path: str | Path) -> Any:
    """Return a document as dictionaries, lists and plain values.

    Parameters
    ----------
    text
        The YAML.
    path
        The file's name, for messages.
    """
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer, yaml.Resolver = _BoundedComposer, _Yaml12Resolver
    try:
        return yaml.load(text)
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "not text")
        line = mark.line + 1 if mark else 1
        raise TradewindError(f"{path}, line {line}: {str(problem).rstrip('.')}.") from None
    except ValueError as error:  # a date or a number that only looks like one
        cause = str(error).partition(":")[0]
        raise TradewindError(f"{path}: a date or number is not valid ({cause}).") from None


class _Yaml12Resolver(VersionedResolver):
    """Ignores a `%YAML 1.1` directive, under which the year 0101 would be the octal number 65."""

    @property
    def processing_version(self) -> tuple[int, int]:
        return 1, 2


class _BoundedComposer(Composer):
    """Measures the document as it would be with its aliases expanded, without expanding them."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False
        self._values = self._deepest = 0
        self._finished: dict[int, tuple[int, int]] = {}
        """The values and the depth of each complete node, by its `id`."""

    def compose_node(self, parent: Node | None, index: Any) -> Node:
        event, before, deepest_outside = self.parser.peek_event(), self._values, self._deepest
        self._deepest = self.depth
        try:
            limits.YAML_DEPTH.check(self._deepest, "the nesting here", "Check the brackets.")
            node = super().compose_node(parent, index)
            if isinstance(event, AliasEvent):
                if id(node) not in self._finished:
                    raise TradewindError("an alias refers to a section that contains it.")
                values, depth = self._finished[id(node)]
                self._values, self._deepest = before + values, self.depth + depth
            else:
                characters = len(node.value) if isinstance(node, ScalarNode) else 0
                self._values += 1 + characters // _CHARACTERS_IN_A_VALUE
                self._finished[id(node)] = self._values - before, self._deepest - self.depth
                _check_keys(node)
            subject = "with its aliases expanded, the file"
            limits.YAML_DEPTH.check(self._deepest, subject, "Use fewer aliases.")
            limits.YAML_VALUES.check(self._values, subject, "Use fewer aliases, or * patterns.")
        except TradewindError as error:
            raise MarkedYAMLError(problem=str(error), problem_mark=event.start_mark) from None
        self._deepest = max(self._deepest, deepest_outside)
        return node


def _check_keys(node: Node) -> None:
    """The loader's own message on a repeated key shows its values, which may be secrets."""
    seen = set()
    for key, _ in node.value if isinstance(node, MappingNode) else ():
        if not isinstance(key, ScalarNode):
            raise MarkedYAMLError(problem="a key must be a name", problem_mark=key.start_mark)
        if key.value in seen:
            problem = f"'{key.value}' is set twice"
            raise MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        seen.add(key.value)
