from tests.recipes.cmip6.runs import BOTH, FUTURE, PAST, R1, R2, R3, find, run
from tradewind.cmip6 import Inventory, Run


def test_a_scenario_needs_its_own_members_historical_run(provider, root):
    provider.in_cloud(run("historical", (1900, 2014), member=R1))
    provider.in_cloud(run("historical", member=R2))
    for member in (R1, R2, R3):
        provider.in_cloud(run("ssp585", member=member))
    found = find(provider.settings, root, members=3)
    assert set(found.runs) == {Run("M", experiment, R2, "tos") for experiment in BOTH}
    unpaired = "is left out: its member has no complete historical run on gn"
    assert found.left_out == [
        f"M/historical/{R1}/tos is left out: "
        "gn v20190101 in the catalogue lacks 1850-01 to 1899-12",
        f"M/ssp585/{R1}/tos {unpaired}",
        f"M/ssp585/{R3}/tos {unpaired}",
    ]


def test_members_with_the_scenario_come_first_and_the_rest_are_not_opened(provider, root, server):
    for member in (R1, R2, R3, "r10i1p1f1"):
        provider.in_cloud(run("historical", member=member))
        if member != R1:
            provider.in_cloud(run("ssp585", member=member))
    found = find(provider.settings, root, members=2)
    assert (
        found.members("M", "historical", "tos") == found.members("M", "ssp585", "tos") == [R2, R3]
    )
    assert found.left_out == [
        f"M historical, ssp585: {R1} left out: no ssp585 tos",
        "M historical, ssp585: r10i1p1f1 left out: no more than 2 are asked for",
    ]
    assert not [path for _, path in server.requests if "historical/r1" in path]


def test_a_member_without_the_scenario_fills_a_free_place(provider, root):
    for dataset in (run("historical"), run("historical", member=R2), run("ssp585", member=R2)):
        provider.in_cloud(dataset)
    found = find(provider.settings, root, members=2)
    assert found.members("M", "historical", "tos") == [R1, R2]
    assert found.left_out == [f"M {R1}: no ssp585 tos"]


def test_the_one_member_that_reaches_2300_is_kept(provider, root):
    for member in (R1, R2, R3):
        provider.on_esgf(run("historical", member=member))
        provider.on_esgf(run("ssp585", (2015, 2300 if member == R3 else 2100), member=member))
    assert find(provider.settings, root, members=2).members("M", "ssp585", "tos") == [R1, R3]


def test_historical_and_scenario_share_one_grid(provider, root):
    for experiment, grid in (("historical", "gn"), ("historical", "gr"), ("ssp585", "gr")):
        provider.in_cloud(run(experiment, grid=grid))
    found = find(provider.settings, root)
    assert [found.origins[r].grid_label for r in (PAST, FUTURE)] == ["gr", "gr"]
    provider.in_cloud(run("ssp585", grid="gn"))
    found = find(provider.settings, root)
    assert [found.origins[r].grid_label for r in (PAST, FUTURE)] == ["gn", "gn"]


def test_a_scenario_on_another_grid_is_left_out(provider, root):
    provider.in_cloud(run("historical", grid="gn"))
    provider.in_cloud(run("ssp585", grid="gr"))
    found = find(provider.settings, root)
    assert list(found.runs) == [PAST]
    assert found.left_out == [
        f"{FUTURE.path} is left out: its member has no complete historical run on gr"
    ]


def test_the_forcing_runs_have_members_of_their_own(provider, root):
    provider.in_cloud(run("historical", variable="rlut", member=R1))
    provider.on_esgf(run("piClim-histall", (1850, 2014), variable="rlut", member="r3i1p1f2"))
    experiments = dict.fromkeys(("historical", "piClim-histall"), (1850, 2014))
    found = find(provider.settings, root, experiments, variables=("rlut",))
    assert found.members("M", "historical", "rlut") == [R1]
    assert found.members("M", "piClim-histall", "rlut") == ["r3i1p1f2"]


def test_the_notes_on_one_experiments_runs_can_be_selected(provider, root):
    provider.in_cloud(run("historical", (1900, 2014), member=R1))
    provider.in_cloud(run("historical", member=R2))
    provider.in_cloud(run("ssp585", member=R1))
    found = find(provider.settings | {"exclude": f"M/historical/{R2}"}, root)
    excluded, incomplete = found.why_left_out("M", "historical")
    assert excluded == f"M/historical/{R2}/tos/gn/v20190101 is left out by `exclude`"
    assert incomplete.endswith("lacks 1850-01 to 1899-12")
    (unpaired,) = found.why_left_out("M", "ssp585")
    assert found.left_out == [excluded, incomplete, unpaired]
    assert found.why_left_out("other", "historical") == []


def test_a_model_that_no_place_has_is_named(provider, root):
    assert find(provider.settings, root).left_out == [
        "M historical: no member has tos",
        "M ssp585: no member has tos",
    ]


def test_realizations_of_one_physics_come_before_another_physics():
    labels = ["r1i1p1f1", "r2i1p1f1", "r10i1p1f1", "r1i1p2f1"]
    inventory = Inventory({Run("M", "historical", label, "tos"): () for label in labels})
    assert inventory.members("M", "historical", "tos") == labels
