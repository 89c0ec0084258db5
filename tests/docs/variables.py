"""Whether the manual lists the variables of a result. `test_demo.py` has the results."""

import re

from tests.docs.manual import read
from tests.docs.test_settings_reference import FIELDS
from tradewind.enso.variables import VARIABLES as OF_ENSO
from tradewind.feedback.variables import VARIABLES as OF_FEEDBACK

_COMPOSITES = "docs/teleconnection.md#variables"
_EVENTS = "docs/blocking.md#output"
_SECTIONS = {
    "enso": ["docs/enso.md#the-release"],
    "feedback": ["docs/feedback.md#variables"],
    "pacemaker": [_COMPOSITES, "docs/blocking.md#in-the-pacemaker-study"],
    "teleconnection": [_COMPOSITES],
    "score": ["docs/score.md#the-scores"],
    "blocking": [_EVENTS],
}
_NOT_ALL_IN_THE_DEMO = {"enso": OF_ENSO, "feedback": OF_FEEDBACK}


def faults(name, results):
    """What the manual omits from, or invents about, the results of a study or a command."""
    variables = {str(variable) for result in results for variable in result.data_vars}
    variables.update(_NOT_ALL_IN_THE_DEMO.get(name, ()))
    if name not in _SECTIONS:
        (table,) = read("docs/commands.md#output-variables").tables
        (cell,) = (row["Variables"] for row in table if row["Output"].plain == name)
        return sorted(_names(cell) ^ variables)

    sections = [read(address) for address in _SECTIONS[name]]
    named = set().union(*map(_names, sections))
    if name == "pacemaker":
        named |= _names(read(_EVENTS))
    found = [f"omits {v}" for v in sorted(variables) if not _stems(v, named) & named]
    # The first shares its tables with the release, and the second has more for daily data.
    if name in ("teleconnection", "score"):
        return found
    real = {stem for variable in variables for stem in _stems(variable, named)}
    real.update(*(r.coords for r in results), *(r.attrs for r in results))
    real.update(path.rpartition(".")[2] for path, _ in FIELDS if path.startswith(f"{name}."))
    rows = [row for section in sections for table in section.tables for row in table]
    cells = [row[heading] for row in rows for heading in row if heading.startswith("Variable")]
    listed = set().union(*map(_names, cells))
    return found + [f"invents {word}" for word in sorted(listed - real) if word == word.strip("_")]


def _names(text):
    """An affix, written as `observed_*`, `X_p_value` or `_lower`, keeps its underscore."""
    words = (re.sub(r"\(.*\)|\*|^X", "", span) for span in text.spans)
    return {word for word in words if word.isidentifier()}


def _stems(variable, named):
    """The variable, and what is left of it without any of the named affixes."""
    shorter = {variable.removeprefix(a) for a in named if a.endswith("_")}
    shorter |= {variable.removesuffix(a) for a in named if a.startswith("_")}
    return {variable}.union(*(_stems(stem, named) for stem in shorter - {variable}))
