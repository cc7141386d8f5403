import pytest

from mmdtl.book.parameters import check_parameters


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("dataset", "digit"),
        ("seed", -1),
        ("seed", 1.5),
        ("seed", True),
        ("n_seeds", 0),
        ("n_clusters", 1),
        ("max_rows", 10),
        ("max_rows", False),
        ("n_jobs", 0),
        ("C", "1e-3"),
        ("output_dir", 7),
        ("angle", 400),
    ],
)
def test_bad_value_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name}.*got"):
        check_parameters({name: value}, [])


def test_only_names_that_papermill_injected_are_checked():
    cells = ["sed = 1", '# Parameters\nseed = 2\nPAPERMILL_INPUT_PATH = "x"', "later = 3"]
    check_parameters({"seed": 2}, cells)
    with pytest.raises(ValueError, match=r"Unknown parameter 'sed'\. Did you mean 'seed'"):
        check_parameters({"seed": 2}, [*cells, "# Parameters\nsed = 1"])
