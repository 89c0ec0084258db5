"""Every public class and function has a docstring, which lists exactly its parameters."""

import ast
import re

import pytest

from tests.conftest import REPOSITORY

TREES = {
    path.relative_to(REPOSITORY): ast.parse(path.read_text("utf-8"))
    for folder in ("src", "recipes", "flows")
    for path in sorted((REPOSITORY / folder).rglob("*.py"))
}
CLASSES = [node for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)]


def inherited(kind):
    """The names of the methods of a class's bases. An override shares their documentation."""
    names = {re.sub(r"\[.*|.*\.", "", ast.unparse(base)) for base in kind.bases}
    bases = [other for other in CLASSES if other.name in names and other is not kind]
    own = {getattr(node, "name", None) for base in bases for node in base.body}
    return own.union(*map(inherited, bases), {"forward", "backward", "expand"} if names else ())


def parameters(function):
    return {n.arg for n in ast.iter_child_nodes(function.args) if isinstance(n, ast.arg)}


def documented(docstring):
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n\w[\w ]*\n-+\n|\Z)", docstring, re.S)
    headings = re.findall(r"^\S.*", section[1], re.M) if section else []
    return set(re.findall(r"\w+", " ".join(heading.partition(":")[0] for heading in headings)))


def faults(body, kind=None):
    for node in body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield from [f"{node.name} has no docstring"] * (not ast.get_docstring(node))
            yield from faults(node.body, node)
        elif isinstance(node, ast.FunctionDef) and re.match(r"[a-z]|__init__", node.name):
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            is_override = kind and node.name != "__init__" and node.name in inherited(kind)
            if is_override or re.search("command|group|overload|setter", decorators):
                continue  # a command's docstring is its help text
            docstring = ast.get_docstring(kind if node.name == "__init__" else node) or ""
            wanted = {name for name in parameters(node) - {"self", "cls"} if name[0] != "_"}
            if not docstring or wanted != documented(docstring) - {"_"}:
                yield f"{node.name}, line {node.lineno}: {wanted ^ documented(docstring) or 'none'}"


@pytest.mark.parametrize("package", ["src", "recipes", "flows"])
def test_public_docstrings_name_each_parameter_and_no_other(package):
    found = [
        f"{path}: {fault}"
        for path, tree in TREES.items()
        if path.parts[0] == package
        for fault in faults(tree.body)
    ]
    assert not found, "\n".join(found)
