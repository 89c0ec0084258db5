"""The pages of `docs/reference/` that are generated from the code."""

from collections.abc import Iterable, Sequence

NOTICE = "<!-- `make reference` writes this page from the code. Edit the code instead. -->"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table. A cell may hold line breaks and vertical bars."""
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def page(title: str, *parts: str) -> str:
    """Return a page of some paragraphs, headings and tables. Empty parts are left out."""
    return "\n\n".join([NOTICE, f"# {title}", *filter(None, parts)]) + "\n"
