import pytest

from tradewind import TradewindError
from tradewind.config import load

CLEAN = """\
root: store
sources:
  ersstv5:
  own: {files: data/*.nc}
enso:
  models: [A, B]
  observations: ersstv5
  network: {learning_rate: 1e-4}
"""


def read(tmp_path, text):
    (path := tmp_path / "tradewind.yaml").write_bytes(text.encode())
    return load(path)


def test_paths_count_from_the_file_and_numbers_are_numbers(tmp_path):
    config = read(tmp_path, CLEAN)
    assert config.root == f"{tmp_path}/store"
    assert config.sources["own"].files == (f"{tmp_path}/data/*.nc",)
    assert config.enso.network.learning_rate == 1e-4


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace("\n", "\n\n"),
        "Our monthly update\n" + CLEAN,
        "\ufeffOur monthly update\r\n\r\n" + CLEAN,
        "---\n" + CLEAN,
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


def test_the_environment_is_substituted_and_its_paths_count_from_the_working_folder(
    tmp_path, monkeypatch
):
    monkeypatch.chdir("/")
    monkeypatch.setenv("PLACE", "here")
    assert read(tmp_path, "root: ${PLACE}/x").root == "/here/x"
    assert read(tmp_path, "root: ${UNSET_PLACE:-there}/x").root == f"{tmp_path}/there/x"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("models:", "modles:", "enso.modles: unknown setting; is it `models`?"),
        ("{files:", "{file:", "sources.own.file: unknown setting; is it `files`?"),
        ("{files: data/*.nc}", "a.nc", "sources.own: must hold settings"),
        ("enso:", "enso:\n  reference: 1870-2014", "enso.reference: must be a list in brackets"),
        ("1e-4", "-1", "enso.network.learning_rate: Input should be greater than 0"),
        ("[A, B]", "[A, A]", "enso.models: names the same thing twice"),
        ("[A, B]", "[../A]", "enso.models.0: String should match"),
        ("observations: ersstv5", "observations: x", "names 'x', which is not in `sources`"),
        ("  own:", "  ersstv5:", "line 4: 'ersstv5' is set twice"),
        ("  own:", "\town:", "line 4: found character '\\t'"),
        ("store", "${NO_SUCH_VARIABLE}", "NO_SUCH_VARIABLE is not set"),
        ("enso:", "enso:\n  reference: [2014, 1870]", "enso.reference: give the first year"),
        ("root: store", "feedback:", "feedback.models: Field required"),
        ("root: store", "root store", "line 2: mapping values"),
        (CLEAN, "", "holds no settings"),
        ("enso:", "enso:\n  members: yes", "enso.members: Input should be a valid integer"),
        ("1e-4", "1e-4, learners: true", "learners: must be a number, not true or false"),
        ("enso:", "enso:\n  reference: [true, 2014]", "enso.reference: must be a number"),
        ("store", "2026-13-45", "a date or number is not valid"),
        ("root: store", "root: {[a]: b}", "line 1: a key must be a name"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_place(tmp_path, old, new, message):
    with pytest.raises(TradewindError, match=r"tradewind\.yaml") as caught:
        read(tmp_path, CLEAN.replace(old, new))
    assert message in str(caught.value)


@pytest.mark.parametrize("head", ["", "%YAML 1.1\n---\n"])
def test_numbers_and_words_mean_what_they_do_in_yaml_1_2(tmp_path, head):
    text = "sources: {no: {files: a.nc, variable: on, years: [0101, 0150], select: {run: 12:30}}}"
    source = read(tmp_path, head + text).sources["no"]
    assert (source.years, source.variable, source.select) == ((101, 150), "on", {"run": "12:30"})


def test_a_switch_still_takes_yes_and_no(tmp_path):
    config = read(tmp_path, CLEAN + "  control: yes\n  pooled: no\ncmip6: {esgf: no}")
    assert (config.enso.control, config.enso.pooled, config.cmip6.esgf) == (True, False, False)


@pytest.mark.parametrize("text", ["password: hunter2", "password: hunter2\npassword: hunter2"])
def test_a_message_never_repeats_a_value(tmp_path, text):
    with pytest.raises(TradewindError, match="password") as caught:
        read(tmp_path, text)
    assert "hunter2" not in str(caught.value)
