import base64
import hashlib
import json
import re

import matplotlib
import pytest
import xarray as xr
from click.testing import CliRunner
from matplotlib.image import imread

import tradewind
from tests.report.pages import Page, latest_page
from tradewind.cli import main
from tradewind.pacemaker.study import STUDY
from tradewind.plotting.builder import FigureBuilder, MissingInputError
from tradewind.report import page
from tradewind.report.card import Finding, TrustCard
from tradewind.store import releases
from tradewind.store.artifacts import JobRecord
from tradewind.store.root import Root

AWKWARD = '<b id="x">$\\frac{a$ & {{ 1 + 1 }}</b>'


def dataset(name, release="000001", last="2024-12-01", **changes):
    return {
        "name": name, "release": release, "first": "1900-01-01", "last": last, "revised": [],
        "recipe": "ERSSTv5", "licence": "open", "citation": "Huang et al.", "synthetic": False,
        "commercial_use": True, "created": "2025-01-01T00:00:00+00:00",
    } | changes  # fmt: skip


def publish(root, value, datasets=(), settings=None, synthetic=False, jobs=None, **attrs):
    result = xr.Dataset({"pattern_correlation": 0.8})
    result.attrs = {
        "title": "Experiments", "headline": f"It is {value}.", "references": "Hua et al.",
        "emulator": "linear", "headline_value": value, "headline_lower": value - 2,
        "headline_upper": value + 1, "headline_units": "1",
    } | attrs  # fmt: skip
    result.attrs = {name: value for name, value in result.attrs.items() if value is not None}
    origin = JobRecord(
        job="pacemaker/release", job_version=1, key=str(value), inputs={}, synthetic=synthetic,
        settings={"settings": settings or {}},
    )  # fmt: skip
    provenance = {"datasets": {d["name"]: d for d in datasets}, "jobs": jobs or {}}

    def companions(*made):
        return {"html": page.render(STUDY, *made)}

    releases.publish(Root(root), "pacemaker", result, origin, provenance, companions)
    return latest_page(root, "pacemaker")


@pytest.fixture(autouse=True)
def small_trust_card(monkeypatch):
    """Replace the study's own card, which needs every variable of a real release."""

    def card(result):
        findings = [Finding("Emulator", result.emulator, result.attrs.get("stand_in", ""))]
        return TrustCard("Amplitude ratio", "90% interval", findings)

    monkeypatch.setattr(STUDY, "trust_card", card)


@pytest.fixture
def figures(monkeypatch):
    """One that is drawn, one that lacks its input and one that fails."""

    def drawn(result):
        builder = FigureBuilder(result, "a", 1)
        builder.panel("a", result.emulator)
        builder.omit("a curve", "`more.data`")
        builder.explain("A footnote.")
        return builder

    def lacking(_):
        raise MissingInputError("daily height")

    monkeypatch.delenv("TRADEWIND_FIGURES")
    broken = {"One": drawn, "Two": lacking, "Three": lambda _: 1 / 0}
    monkeypatch.setattr(STUDY, "figures", lambda: broken)


def test_the_page_leads_with_the_headline_and_ends_with_how_to_cite(tmp_path):
    found = publish(tmp_path, 1.25, [dataset("sst", commercial_use=False)])
    parts = ["1.25", "interval: \N{MINUS SIGN}0.75 to 2.25", "nothing to compare", "Trust card"]
    parts += ["Figures were turned off", "Huang et al.", "no commercial use", "Hua et al."]
    places = [found.text.index(part) for part in parts]
    assert places == sorted(places)
    assert "SYNTHETIC" not in found.text


def test_an_interval_may_have_no_upper_end(tmp_path):
    assert "interval: 1.00 or more" in publish(tmp_path, 3.0, headline_upper=None).text


def missing_parts(found):
    _, _, section = found.source.partition("What this release lacks")
    return re.findall("<li>(.*)</li>", section.partition("</details>")[0])


@pytest.mark.parametrize("parts", [["blocking (no days; no hours)", "a free run"], []])
def test_the_page_lists_each_entry_of_lacks_list(tmp_path, parts):
    found = publish(tmp_path, 1.0, lacks="not shown", lacks_list=json.dumps(parts))
    assert missing_parts(found) == parts
    assert ("What this release lacks" in found.text) == bool(parts)
    assert "Trust card" in found.text and "not shown" not in found.text


@pytest.mark.parametrize("lacks", ["blocking; a free run", "nothing"])
def test_a_release_without_lacks_list_shows_lacks_unchanged(tmp_path, lacks):
    assert missing_parts(publish(tmp_path, 1.0, lacks=lacks)) == [lacks]


def test_it_says_what_changed_and_why(tmp_path):
    def jobs(key, version):
        return {"fit": {"key": key, "job_version": 1}, "run": {"key": "k", "job_version": version}}

    before = [dataset(name) for name in ("longer", "revised", "same", "gone")]
    publish(tmp_path, 1.0, before, {"emulator": {"modes": 12}, "seed": 0}, jobs=jobs("a", 1))
    after = [
        dataset("longer", "000002", "2025-01-01"),
        dataset("revised", "000002", revised=["1990-02", "1990-03", "1991-05"]),
        dataset("same"),
        dataset("new"),
    ]
    text = publish(
        tmp_path, 1.5, after, {"emulator": {"modes": 8}, "seed": 0}, jobs=jobs("b", 2)
    ).text
    changed = text[text.index("What changed") : text.index("Earlier headlines")]
    assert re.split(r"(?<=\.) ", changed.removeprefix("What changed ").strip()) == [
        "From 1.000 in release 000001 to 1.500: +0.500.",
        "No longer used: gone.",
        "Now ending in 2025-01 instead of 2024-12: longer.",
        "Added: new.",
        "Revised in 1990-02 to 1991-05: revised.",
        "The setting emulator.modes went from 12 to 8.",
        "Method changed: run.",
        "Computed again: fit.",
    ]


def test_a_failed_figure_leaves_the_others_and_a_missing_input_is_named(tmp_path, figures):
    found = publish(tmp_path, 1.0)
    assert [image[:4] for image in found.embedded("image/png")] == [b"\x89PNG"]
    assert [file[:4] for file in found.embedded("application/pdf")] == [b"%PDF"]
    assert "Not drawn: a curve. Needs more.data." in found.text
    assert "This figure needs daily height." in found.text
    assert "Figure 3 could not be drawn (ZeroDivisionError" in found.text
    assert tradewind.open(tmp_path, "pacemaker").pattern_correlation == 0.8


def test_the_result_is_published_even_if_the_page_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "credits", None)
    assert "It is 1.0.The report could not be written" in publish(tmp_path, 1.0).text
    assert tradewind.open(tmp_path, "pacemaker").headline == "It is 1.0."


def test_users_text_stays_text_and_the_page_needs_nothing_else(tmp_path, figures):
    source = dataset(AWKWARD, recipe=AWKWARD, citation=AWKWARD, licence=AWKWARD)
    publish(tmp_path, 1.0, headline=AWKWARD)
    found = publish(tmp_path, 2.0, [source], {"a": "<i>"}, emulator=AWKWARD, stand_in=AWKWARD)
    assert found.text.count(AWKWARD) == 9
    assert not {"b", "i"} & {tag for tag, _ in found.tags}
    assert len(found.embedded("image/png")) == 1  # as a formula, the name would be a syntax error
    assert all(address.startswith("data:") for address in found.addresses)
    (script,) = re.findall("<script>(.*)</script>", found.source)
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    assert f"script-src 'sha256-{allowed}'" in found.source


def test_synthetic_data_and_stand_ins_are_named_on_page_and_figure(tmp_path, figures):
    source = dataset("sst", synthetic=True)
    text = publish(tmp_path, 1.0, [source], synthetic=True, stand_in="random weights").text
    assert "Do not cite" in text and "STAND-IN: random weights" in text and "Huang" not in text
    del STUDY.figures()["Three"]
    ((number, figure),) = tradewind.figures(tradewind.open(tmp_path, "pacemaker")).items()
    assert number == 1
    assert (
        figure.texts[0].get_text() == "SYNTHETIC DATA, not for citation\nSTAND-IN: random weights"
    )


def test_the_command_writes_the_page_and_both_formats(tmp_path, figures):
    publish(tmp_path, 1.0)
    publish(tmp_path, 3.0)
    arguments = ["report", "pacemaker", "--root", str(tmp_path), "-o", str(tmp_path / "out")]
    printed = CliRunner().invoke(main, arguments, catch_exceptions=False).stdout.split()
    names = [f"pacemaker-000002{end}" for end in (".html", "-figure-1.png", "-figure-1.pdf")]
    assert printed[:3] == [str(tmp_path / "out" / name) for name in names]
    assert "From 1.000 in release 000001" in Page((tmp_path / "out" / names[0]).read_bytes()).text
    early = CliRunner().invoke(main, [*arguments, "--as-of", "2001-01-01"])
    assert early.exit_code == 1 and "no pacemaker release as of 2001-01-01" in early.output


def test_reports_keep_our_style_and_figures_take_the_users(tmp_path, figures):
    del STUDY.figures()["Three"]
    ours = publish(tmp_path / "a", 1.0).embedded("image/png")
    with matplotlib.rc_context({"font.size": 14, "savefig.facecolor": "red"}):
        assert publish(tmp_path / "b", 1.0).embedded("image/png") == ours
        figure = tradewind.figures(tradewind.open(tmp_path / "b", "pacemaker"))[1]
    assert figure.axes[0].xaxis.label.get_size() == 14


def test_exports_can_leave_the_notes_to_the_page_but_keep_the_warnings(tmp_path, figures):
    del STUDY.figures()["Three"]
    publish(tmp_path, 1.0, synthetic=True)
    figure = tradewind.figures(tradewind.open(tmp_path, "pacemaker"), notes=False)[1]
    assert [each.get_text() for each in figure.texts] == ["SYNTHETIC DATA, not for citation", ""]

    def export(*flags):
        arguments = ["report", "pacemaker", "--root", str(tmp_path), "-o", str(tmp_path / "out")]
        CliRunner().invoke(main, [*arguments, *flags], catch_exceptions=False)
        height = len(imread(tmp_path / "out/pacemaker-000001-figure-1.png"))
        return height, Page((tmp_path / "out/pacemaker-000001.html").read_bytes()).text

    (tall, full), (short, bare) = export(), export("--no-notes")
    assert short < tall and "A footnote." not in full
    assert bare.count("A footnote.") == bare.count("Not drawn: a curve.") == 1
