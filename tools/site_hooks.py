"""MkDocs hooks that make the site from pages which are written to be read in the repository."""

import html
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.structure.files import File, Files

_REPOSITORY = Path(__file__).parents[1]
_TOP_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
_TOP_PAGES |= {"CONTRIBUTING.md": "contributing.md", "LICENSE": "licence.md"}
_EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)


def on_files(files: Files, config: Any) -> Files:
    """Add the pages at the top of the repository."""
    for source, name in _TOP_PAGES.items():
        text = (_REPOSITORY / source).read_text("utf-8")
        files.append(File.generated(config, name, content=text.replace("](docs/", "](")))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Lead links to those pages to their places in the site."""
    for source, name in _TOP_PAGES.items():
        markdown = re.sub(rf"\]\((\.\./)?{re.escape(source)}", f"]({name}", markdown)
    return markdown


def on_page_content(content: str, **_: Any) -> str:
    """Typeset equations as MathML, which browsers draw without a script from the network."""
    return _EQUATION.sub(
        lambda found: convert(
            html.unescape(found[2]), display="block" if found[1] == "div" else "inline"
        ),
        content,
    )
