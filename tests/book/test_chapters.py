import re

import nbformat
import pandas as pd
import papermill
import pytest

from mmdtl.book.declared import chapter_paths, declared_parameters
from mmdtl.book.execute import ChapterFailed, execute
from mmdtl.book.outputs import failed_claims

each_chapter = pytest.mark.parametrize("path", chapter_paths(), ids=lambda path: path.stem)
SMALL = {
    "dataset": "digits",
    "max_rows": 100,
    "seed": 3,
    "n_seeds": 1,
    "n_draws": 1,
    "n_jobs": 1,
    "grid_steps": 3,
    "n_tables": 1,
    "n_tasks": 1,
}


def streams(notebook):
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    return [output.text for output in outputs if output.output_type == "stream"]


@each_chapter
def test_runs_on_bundled_data_from_any_folder(path, tmp_path, monkeypatch):
    monkeypatch.setenv("MMDTL_DATA", str(tmp_path / "no benchmarks"))
    monkeypatch.chdir(tmp_path)
    declared = papermill.inspect_notebook(path)
    small = SMALL | {"n_seeds": 2} if path.stem == "07_results" else SMALL
    parameters = {name: value for name, value in small.items() if name in declared}
    assert not streams(execute(path, parameters | {"output_dir": "my results"}))
    results = pd.read_csv(tmp_path / "my results/results.csv")
    assert len(results) > 1
    if path.stem == "07_results":
        assert list(results) == ["task", "method", "update", "seed", "accuracy"]
        assert set(results["seed"]) == {3, 4}
        assert len(results) == len(results.drop_duplicates(list(results)[:4])) == 2 * 3 * 3 * 2
        assert results["accuracy"].between(1, 100).all()


def test_refuses_a_mistyped_parameter_before_any_work():
    with pytest.raises(ChapterFailed, match=r"(?s)In \[3\].*Unknown parameter 'sed'"):
        execute(chapter_paths()[0], {"sed": 1})


@each_chapter
def test_every_parameter_has_help_and_is_checked(path):
    declared = papermill.inspect_notebook(path)
    code = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert {"dataset", "seed", "output_dir"} <= set(declared)
    assert len(declared) == len(code[0].splitlines())
    assert list(declared_parameters(path)) == list(declared)
    assert "chapter = Chapter(" in code[1]
    for name, parameter in declared.items():
        assert parameter["help"]
        assert f"{name}={name}" in code[1]


@each_chapter
def test_record_is_a_whole_clean_run(path):
    notebook, text = nbformat.read(path, 4), path.read_text(encoding="utf-8")
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert "claim_holds" in text
    assert not failed_claims(notebook)
    assert not streams(notebook)
    assert not re.search(r"site-packages|\"papermill\"|\"execution\"", text)
    assert path.stat().st_size < 600_000


@each_chapter
def test_ends_with_exercises_whose_solutions_are_folded(path):
    cells = nbformat.read(path, 4).cells
    kinds = re.findall(r"\*\*Exercise [\d.]+\*\* \((on paper|in code)\)", str(cells))
    folded = [cell for cell in cells if "hide-cell" in cell.metadata.get("tags", [])]
    assert len(kinds) in ((0,) if path.stem == "11_your_data" else (3, 4))
    assert kinds.count("on paper") == sum("<details>" in cell.source for cell in cells)
    assert kinds.count("in code") == len(folded)
    assert all(cell.outputs[0].metadata["claim_holds"] for cell in folded)
