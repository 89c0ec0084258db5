"""The BibTeX entry that cites a release."""

import re

from tradewind.store.release_manifest import Release

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
# BibTeX counts even escaped braces.
_LATEX |= {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"}


def bibtex(study: str, title: str, release: Release) -> str:
    """Return a release's entry. Its author and address are for the publisher to fill in.

    Parameters
    ----------
    study
        The study's name.
    title
        The result's title, which says so if it is synthetic.
    release
        The release's manifest.
    """
    name, commit = f"{study}-{release.release}", release.environment.get("commit", "unknown")
    code = f"Tradewind {release.version}" + f", commit {commit}" * (commit != "unknown")
    fields = {
        "title": "{" + _escape(title) + "}",
        "author": "",
        "url": "",
        "year": str(release.created.year),
        "note": _escape(
            f"Release {name} of {release.created:%Y-%m-%d}, key {release.key[:12]}. "
            f"Computed with {code}"
        ),
    }
    lines = "".join(f"  {field} = {{{value}}},\n" for field, value in fields.items())
    return f"@misc{{tradewind-{name},\n{lines}}}\n"


def _escape(text: str) -> str:
    return re.sub(r"[\\~^{}&%$#_]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)
