"""Withdrawals, history, validation and the catalogue."""

import json
import pickle
import shutil
from datetime import UTC, datetime

import numpy as np
import pystac
import pytest
import xarray as xr
from click.testing import CliRunner

import tradewind
from tests.buckets import bucket
from tests.store.results import origin, page, pointer, publish, read_plainly, result
from tradewind import TradewindError
from tradewind.enso.study import STUDY
from tradewind.store import releases
from tradewind.store.release_manifest import Headline
from tradewind.store.root import Root
from tradewind_flows.cli import main


@pytest.fixture
def root(tmp_path):
    return Root(tmp_path / "root")


@pytest.fixture
def study(root):
    return releases.channel(root, "enso")


@pytest.mark.filterwarnings("ignore:release .* was withdrawn")
def test_as_of_gives_what_a_reader_of_the_pointer_got_then(root, study):
    seen = []
    for event in (1.0, 2.0, "000002", 3.0, 4.0, "000003", "000004", "000001", 5.0):
        if isinstance(event, str):
            study.withdraw(event, "wrong")
            study.reopen()
        else:
            publish(root, event)
        seen.append((datetime.now(UTC), pointer(root)["release"]))
    assert [n and int(n) for _, n in seen] == [1, 2, 1, 3, 4, 4, 1, None, 5]
    for moment, number in seen:
        if number:
            assert tradewind.open(str(root), "enso", as_of=moment).id == f"enso-{number}"
        else:
            with pytest.raises(TradewindError, match="Each was withdrawn"):
                tradewind.open(str(root), "enso", as_of=moment)


def test_a_withdrawal_holds_publishing_until_the_study_is_reopened(root, tmp_path):
    (config := tmp_path / "tradewind.yaml").write_text("root: root\nsources: {ersstv5: {}}")

    def command(name, *arguments):
        return CliRunner().invoke(main, [name, str(config), *arguments])

    publish(root, 1.0)
    publish(root, 2.0)
    for arguments, message in [
        (("enso", "7", "--reason", "x"), "no release 000007. Its newest are: 000001, 000002"),
        (("ensemble", "1", "--reason", "x"), "no study 'ensemble'"),
        (("enso", "1", "--reason", " "), "say why"),
    ]:
        refused = command("withdraw", *arguments)
        assert refused.exit_code
        assert message in refused.output
    for _ in range(2):
        said = command("withdraw", "enso", "2", "--reason", "a wrong mask").output
        assert "Readers get release 000001" in said
    for value in (2.0, 3.0):
        with pytest.raises(TradewindError, match=r"withdrawn \(a wrong mask\).*tradewind reopen"):
            publish(root, value)
    assert json.loads(command("reopen", "enso", "--json").output) == {"lifted": ["000002"]}
    assert publish(root, 2.0).release == "000003"


def test_withdrawing_an_old_release_blocks_only_the_same_result(root, study):
    publish(root, 1.0)
    publish(root, 2.0)
    study.withdraw("000001", "wrong")
    publish(root, 3.0)
    with pytest.raises(TradewindError, match="on hold"):
        publish(root, 1.0)


def test_a_withdrawal_during_a_publish_stops_it(root, study):
    publish(root, 1.0)

    def meanwhile(*_):
        study.withdraw("000001", "wrong")
        return {}

    with pytest.raises(TradewindError, match="on hold"):
        releases.publish(root, "enso", result(2.0), origin(), {}, meanwhile)
    assert pointer(root)["release"] is None


def test_each_release_carries_the_history_of_its_headline(root, study):
    publish(root, 1.0)
    publish(root, 2.0)
    study.withdraw("000001", "wrong")
    release = publish(root, 3.0)
    stored = json.loads(read_plainly(root).headline_history)
    assert [(h["release"], h["value"], h["withdrawn"]) for h in stored] == [
        ("000001", 1, "wrong"),
        ("000002", 2, None),
        ("000003", 3, None),
    ]
    assert [Headline(**h) for h in stored] == release.history == study.headlines()
    study.withdraw("000003", "worse")
    assert study.headlines()[-1].withdrawn == "worse"


def test_companions_are_stored_before_the_commit_and_their_failure_stops_it(root, study):
    first = publish(root, 1.0)
    assert root.read(f"results/enso/{pointer(root)['companions']['html']}") == b"It is 1.0"

    def broken(_, release, previous):
        raise ValueError(release.release, previous)

    with pytest.raises(ValueError, match="000002") as raised:
        releases.publish(root, "enso", result(2.0), origin(), {}, broken)
    assert raised.value.args[1] == first == study.latest()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (result(np.nan), "its headline lacks a number"),
        (result(1.0, y=np.inf), "'y' is infinite"),
        (result(1.0, projection=np.nan), "'projection' holds no value"),
        (result(1.0, projection=274.2), "'projection' holds 274.2, outside 0 to 10"),
        (result(1.0, trend_p_value=-0.1), "outside 0 to 1"),
        (result(1.0, correlation=1.2), "outside -1 to 1"),
        (result(1.0, y_lower=2.0, y_upper=1.0), "'y_lower' exceeds 'y_upper'"),
        (result(1.0).assign_coords(year=[2000, 2000]), "'year' repeats a label"),
    ],
)
def test_an_impossible_result_is_not_published(root, tmp_path, wrong, message):
    with pytest.raises(TradewindError, match=message):
        releases.publish(root, "enso", wrong, origin(), {}, limits=STUDY.limits)
    assert not list(tmp_path.iterdir())


def test_an_update_with_older_data_does_not_replace_one_with_newer(root):
    def read_on(day):
        return {"datasets": {"sst": {"commercial_use": True, "created": f"2026-01-{day}T00:00Z"}}}

    publish(root, 2.0, provenance=read_on(12))
    with pytest.raises(TradewindError, match="already has newer data"):
        publish(root, 1.0, provenance=read_on(11))
    publish(root, 3.0, provenance=read_on(12))
    assert read_plainly(root).x[0] == 3


@pytest.mark.parametrize("size", [3, 30_000])
def test_a_lost_chunk_is_an_error_and_the_result_is_published_again(root, study, size):
    made = result(1.0, y=("cell", np.arange(float(size))))
    releases.publish(root, "enso", made, origin(), {}, page)
    opened = pickle.loads(pickle.dumps(tradewind.open(str(root), "enso")))
    xr.testing.assert_identical(opened, read_plainly(root))
    assert study.finished("k")
    root.delete("results/enso/releases/000001.zarr/y/0")
    with pytest.raises(TradewindError, match="it has lost y/0"):
        tradewind.open(str(root), "enso").load()
    assert not study.finished("k")
    releases.publish(root, "enso", made, origin(), {}, page)
    assert read_plainly(root).equals(made)


DAMAGE = {
    "truncated": ("000001.zarr/y/0", lambda data: data[:-9]),
    "emptied": ("000001.zarr/x/0", lambda data: b""),
    "one bit": ("000001.zarr/y/0", lambda data: data[:-1] + bytes([data[-1] ^ 1])),
    "metadata": ("000001.zarr/.zmetadata", lambda data: data.replace(b"It is 1", b"It is 2")),
    "cut metadata": ("000001.zarr/.zmetadata", lambda data: data[:99]),
    "report": ("000001.html", lambda data: data[:-1]),
}


@pytest.mark.parametrize("kind", ["folder", "minio", "gcs"])
def test_any_damage_is_an_error_and_the_result_is_published_again(tmp_path, kind):
    made = result(1.0, y=("cell", np.arange(30_000.0)))
    with bucket(kind, tmp_path) as url:
        for name, (path, change) in DAMAGE.items():
            root = Root(f"{url}/{name}")
            study, path = releases.channel(root, "enso"), f"results/enso/releases/{path}"
            releases.publish(root, "enso", made, origin(), {}, page)
            root.put("results/enso/releases/000001.zarr/.DS_Store", b"stray")
            assert study.finished("k")
            root.replace(path, change(root.read(path)))
            assert not study.finished("k"), name
            if name != "report":
                with pytest.raises(TradewindError, match="is damaged"):
                    tradewind.open(str(root), "enso").load()
            assert releases.publish(root, "enso", made, origin(), {}, page).release == "000002"


def test_a_stray_file_does_not_hide_a_lost_chunk(root, study):
    publish(root, 1.0)
    root.put("results/enso/releases/000001.zarr/.DS_Store", b"stray")
    root.remove("results/enso/releases/000001.zarr/x/0")
    assert study.damage(study.latest()) == "x/0 is lost"


def test_the_catalogue_is_valid_stac_and_lists_the_active_releases(root, study, tmp_path):
    for value in (1.0, 2.0, 3.0):
        publish(root, value)
    publish(root, 4.0, study="feedback")
    study.withdraw("000002", "wrong")
    for lost in ("catalog.json", "enso/stac/000001.json", "enso/collection.json"):
        root.delete(f"results/{lost}")
    study.repair()
    shutil.move(tmp_path / "root/results", tmp_path / "shared")

    catalog = pystac.Catalog.from_file(tmp_path / "shared/catalog.json")
    assert catalog.validate_all() == 3  # against the schemas that pystac ships
    values = {}
    for item in catalog.get_items(recursive=True):
        assets = {name: asset.get_absolute_href() for name, asset in item.assets.items()}
        assert all((tmp_path / path).exists() for path in assets.values())
        assert assets.keys() == {"zarr", "manifest", "html"}
        values[item.id] = xr.open_zarr(assets["zarr"]).x.values[0]
    assert values == {"enso-000001": 1, "enso-000003": 3, "feedback-000001": 4}
