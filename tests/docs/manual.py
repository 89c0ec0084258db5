"""The manual's pages, as a Markdown parser sees them."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from tests.conftest import REPOSITORY

PAGES = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    *sorted(str(path.relative_to(REPOSITORY)) for path in REPOSITORY.glob("docs/**/*.md")),
]


@dataclass(frozen=True)
class Text:
    """A page, a section or a table's cell."""

    nodes: tuple[SyntaxTreeNode, ...]

    def find(self, *kinds):
        return [each for node in self.nodes for each in node.walk() if each.type in kinds]

    @property
    def plain(self):
        return "".join(node.content for node in self.find("text", "code_inline"))

    @property
    def spans(self):
        """What stands between backticks."""
        return [node.content for node in self.find("code_inline")]

    def blocks(self, *languages):
        return [node.content for node in self.find("fence") if node.info in languages]

    @property
    def tables(self):
        """Each as its rows, which map a column's heading to a cell."""
        found = []
        for table in self.find("table"):
            head, *rows = (
                [Text((cell,)) for cell in row.children] for row in Text((table,)).find("tr")
            )
            found.append([dict(zip((h.plain for h in head), row, strict=True)) for row in rows])
        return found

    @property
    def sections(self):
        """By the anchor that GitHub gives each heading."""
        found = {}
        for position, heading in enumerate(self.nodes):
            if heading.type == "heading":
                anchor = re.sub(r"[^\w -]", "", Text((heading,)).plain.lower()).replace(" ", "-")
                within = takewhile(
                    lambda node, tag=heading.tag: node.type != "heading" or node.tag > tag,
                    self.nodes[position + 1 :],
                )
                found.setdefault(anchor, Text(tuple(within)))
        return found


@cache
def read(address):
    """A page such as `docs/enso.md`, or a section such as `docs/enso.md#settings`."""
    page, _, anchor = address.partition("#")
    if anchor:
        return read(page).sections[anchor]
    tokens = MarkdownIt().enable("table").parse((REPOSITORY / page).read_text("utf-8"))
    return Text(tuple(SyntaxTreeNode(tokens).children))


def shell_lines(text):
    """The commands of shell blocks and between backticks, without comments."""
    lines = [line for block in text.blocks("sh", "") for line in block.splitlines()]
    return [re.sub(r"\s+#.*", "", line).strip() for line in (*lines, *text.spans)]
