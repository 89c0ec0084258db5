"""Figures for a journal: the user's style, notes that can be left out, and labelled maps."""

import io

import matplotlib
import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.image import imread
from matplotlib.text import Text

import tradewind
from tests.fields import series
from tests.report.test_maps import GLOBAL, PACIFIC
from tradewind.plotting.atlas import NOT_SIGNIFICANT, Tile, atlas
from tradewind.plotting.builder import draw
from tradewind.plotting.maps import Map
from tradewind.plotting.projections import NORTH, SOUTH, WORLD, view_of

SERIES = series([1, 2, 4]).rename("index").assign_attrs(units="K")
ABOUT = xr.Dataset(attrs={"synthetic": "true", "stand_in": "random weights"})
WARNINGS = "SYNTHETIC DATA, not for citation\nSTAND-IN: random weights"


def texts(figure):
    return {each.get_text(): each for each in figure.findobj(Text) if each.get_text()}


def two_maps(result, **second):
    tiles = [Tile("One", GLOBAL, "m", GLOBAL > 0), Tile("Two", GLOBAL, "m", GLOBAL < 0, **second)]
    builder = atlas(result, tiles, 2)
    builder.explain("A note.")
    return builder


def test_what_the_user_changed_wins_and_the_rest_is_ours(tmp_path):
    own = {"font.family": "serif", "axes.labelsize": 11, "axes.linewidth": 2}
    with matplotlib.rc_context(own | {"figure.figsize": (4, 3), "savefig.dpi": 50}):
        before = matplotlib.rcParams.copy()
        (ax,) = tradewind.plot(SERIES, tmp_path / "a.png").axes
        assert dict.__eq__(matplotlib.rcParams, before)
    assert imread(tmp_path / "a.png").shape[:2] == (150, 200)
    assert (ax.xaxis.label.get_family(), ax.xaxis.label.get_size()) == (["serif"], 11)
    assert ax.spines["left"].get_linewidth() == 2
    assert ax.get_xticklabels()[0].get_size() == 7 and not ax.spines["top"].get_visible()


def test_every_size_follows_the_users_font_and_lines():
    ours = draw(two_maps, ABOUT).figure
    with matplotlib.rc_context({"font.size": 15, "lines.linewidth": 2.8, "lines.markersize": 7}):
        theirs = draw(two_maps, ABOUT, personal=True).figure
    sizes = {text: 2 * each.get_size() for text, each in texts(ours).items()}
    assert {text: each.get_size() for text, each in texts(theirs).items()} == pytest.approx(sizes)
    for old, new in zip(ours.axes[0].lines, theirs.axes[0].lines, strict=True):
        assert (new.get_lw(), new.get_ms()) == pytest.approx((2 * old.get_lw(), 2 * old.get_ms()))
    assert theirs.get_figwidth() > ours.get_figwidth() == 7.2


def test_the_users_settings_make_no_formulas_even_when_they_save_the_figure():
    name = r"$\frac{a$_b"
    with matplotlib.rc_context({"text.usetex": True, "axes.formatter.use_mathtext": True}):
        figure = tradewind.plot(SERIES.rename(name).assign_attrs(stand_in=name))
        figure.savefig(io.BytesIO(), dpi=30)
    assert name in texts(figure) and not any("mathdefault" in text for text in texts(figure))


def test_the_users_layout_engine_does_not_move_panels_over_the_warnings():
    with matplotlib.rc_context({"figure.autolayout": True}):
        figure = tradewind.plot(SERIES.assign_attrs(ABOUT.attrs))
        place = figure.axes[0].get_position().bounds
        for _ in range(2):
            figure.savefig(io.BytesIO(), dpi=30)
    assert figure.axes[0].get_position().bounds == place


def test_curves_show_on_a_dark_style():
    with matplotlib.rc_context({"text.color": "white", "axes.facecolor": "black"}):
        assert tradewind.plot(SERIES).axes[0].lines[0].get_color() == "white"


def test_without_notes_the_warnings_and_the_legend_stay():
    full, bare = (draw(two_maps, ABOUT, notes=notes).figure for notes in (True, False))
    assert texts(full).keys() - texts(bare).keys() == {"A note."}
    assert {WARNINGS, NOT_SIGNIFICANT} <= texts(bare).keys()
    assert bare.get_figheight() < full.get_figheight()


def test_plot_can_leave_out_its_notes():
    result = xr.Dataset({"projection_by_network": ("network", [1.0])}, {"network": ["A"]})
    result = result.assign(projection=1.0, projection_lower=0.5, projection_upper=1.5)
    result.attrs = ABOUT.attrs | {"summary": "A note."}
    full, bare = (texts(tradewind.plot(result, notes=notes)) for notes in (True, False))
    assert full.keys() - bare.keys() == {"A note."} and WARNINGS in bare


def test_the_legend_names_the_panels_when_dots_mean_two_things():
    (legend,) = draw(lambda r: two_maps(r, dots_label="Within range"), ABOUT).figure.legends
    labels = [each.get_text() for each in legend.texts]
    assert labels == [f"{NOT_SIGNIFICANT} (a)", "Within range (b)"]


@pytest.mark.parametrize("settings", [{}, {"figure.figsize": (3.5, 3), "font.family": "monospace"}])
def test_warnings_legend_and_notes_fit_the_figure_and_clear_the_panels(settings):
    def wordy(result):
        builder = two_maps(result, dots_label="many words " * 20)
        builder.explain("A long note. " * 30)
        return builder

    with matplotlib.rc_context(settings):
        figure = draw(wordy, ABOUT.assign_attrs(stand_in="why " * 50), personal=True).figure
    banner, footer, legend = (a.get_window_extent() for a in (*figure.texts, *figure.legends))
    first, _, bar = (ax.get_tightbbox() for ax in figure.axes)
    assert footer.y1 <= legend.y0 + 1 and legend.y1 <= bar.y0 + 1 and first.y1 <= banner.y0
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in (banner, footer, legend))


@pytest.mark.parametrize(
    ("view", "places"),
    [
        (WORLD, {"60°N": (20, 60), "60°S": (20, -60), "60°E": (60, -90), "60°W": (300, -90)}),
        (NORTH, {"60°N": (90, 60), "60°E": (60, 15), "180°": (180, 15), "120°W": (240, 15)}),
        (SOUTH, {"30°S": (90, -30), "0°": (360, -15), "60°W": (300, -15)}),
    ],
)
def test_each_label_is_on_its_own_parallel_or_meridian(view, places):
    labels = texts(Map(Figure().add_subplot(), view).ax)
    for text, place in places.items():
        np.testing.assert_allclose(labels[text].xy, view.project(*np.array(place)), atol=1e-9)


def test_a_regional_map_has_ticks_in_degrees():
    ax = Map(Figure().add_subplot(), view_of(PACIFIC)).ax
    assert {"150°E", "180°", "120°W"} <= {each.get_text() for each in ax.get_xticklabels()}
    assert "30°N" in {each.get_text() for each in ax.get_yticklabels()}
