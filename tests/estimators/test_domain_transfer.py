import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine, make_moons
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mmdtl import DomainTransferSVC, mmd2, pairs
from mmdtl.datasets import load_task, load_tasks
from mmdtl.estimators.domain_transfer import DEFAULT_KERNELS
from mmdtl.kernels import RBF, DegenerateKernelWarning, Linear, Polynomial, kernel_bank


def fit(data, **parameters):
    X, y, X_target, _ = data
    return DomainTransferSVC(random_state=0, **parameters).fit(X, y, X_target=X_target)


@pytest.mark.parametrize(
    ("kernel", "settings"),
    [
        (RBF(0.1), {"gamma": 0.1}),
        (Linear(), {"kernel": "linear"}),
        (Polynomial(0.1), {"kernel": "poly", "gamma": 0.1, "degree": 2, "coef0": 1}),
    ],
)
def test_one_kernel_is_an_ordinary_svc(kernel, settings, shifted_blobs, small_blocks):
    X, y, X_target, _ = shifted_blobs
    ours = fit(shifted_blobs, kernels=[kernel], scaling=None, C=1).decision_function(X_target)
    assert_allclose(
        ours, SVC(tol=1e-5, **settings).fit(X, y).decision_function(X_target), atol=1e-3
    )


def test_without_clusters_p_is_the_mmd_of_the_domains(shifted_blobs):
    X, _, X_target, _ = shifted_blobs
    model = fit(shifted_blobs, scaling=None)
    assert_allclose(model.mmd_, [mmd2(X, X_target, kernel) for kernel in model.kernels_])


@pytest.mark.parametrize("update", ["exact", "thesis"])
@pytest.mark.parametrize(("aggregate", "reduce"), [("sum", np.sum), ("min", np.min)])
def test_algorithms_2_and_3(aggregate, reduce, update, shifted_blobs):
    model = fit(shifted_blobs, n_clusters=3, aggregate=aggregate, update=update)
    assert_allclose(model.mmd_, reduce(model.pair_mmds_, axis=1))
    assert model.kernel_weights_.min() >= 0
    assert model.kernel_weights_.sum() == pytest.approx(1)
    assert model.score(*shifted_blobs[2:]) > 0.7


def test_single_precision_changes_the_model_only_by_rounding():
    task = load_task("digits").subsample(1100)
    single, double = (
        DomainTransferSVC(kernels=kernels).fit(task.X, task.y, X_target=task.X_target)
        for kernels in (None, DEFAULT_KERNELS)
    )
    assert_allclose(single.kernel_weights_, double.kernel_weights_, atol=1e-3)
    assert_allclose(single.mmd_, double.mmd_, atol=1e-6)
    assert np.mean(single.predict(task.X_target) == double.predict(task.X_target)) > 0.995


def test_distances_are_computed_once_per_fit(shifted_blobs, monkeypatch):
    computed = []
    distances = pairs.Block.squared_distances
    compute = distances.func
    monkeypatch.setattr(
        distances, "func", lambda block: computed.append(block.shape) or compute(block)
    )
    kernels = [kernel.scaled_to(shifted_blobs[0]) for kernel in kernel_bank()]
    computed.clear()
    model = fit(shifted_blobs, kernels=kernels, n_clusters=3, scaling_statistics="domain")
    assert model.n_iter_ > 2
    assert sorted(computed) == [(70, 70), (70, 90), (90, 90)]


def test_refit_equals_a_fresh_fit_and_a_failed_one_leaves_no_model(shifted_blobs):
    X, y, X_target, _ = shifted_blobs
    model = fit(shifted_blobs, n_clusters=2)
    fresh = clone(model).fit(X_target, y[:70])
    assert_array_equal(model.fit(X_target, y[:70]).decision_function(X), fresh.decision_function(X))
    assert model.matching_ is None
    with pytest.raises(ValueError, match="distinct rows"):
        model.fit(X, y, X_target=X[:1])
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_global_random_state_is_untouched(shifted_blobs):
    X, y, X_target, _ = shifted_blobs
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    DomainTransferSVC(n_clusters=2).fit(X, y, X_target=X_target).predict(X_target)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_constant_column_is_harmless(shifted_blobs):
    X, y, X_target, _ = shifted_blobs
    padded = np.c_[X, np.full(90, 0.1)], y, np.c_[X_target, np.full(70, 7.0)], None
    assert_array_equal(fit(padded).predict(padded[2]), fit(shifted_blobs).predict(X_target))


@pytest.mark.parametrize("drifted", [False, True])
def test_one_far_outlier_in_a_clustered_target(drifted, rng):
    X, y = load_iris(return_X_y=True)
    X_target = X[1::2] * 2 + 3 if drifted else X[1::2]
    model = fit((X[::2], y[::2], np.vstack([X_target, np.full(4, 1e9)]), None), n_clusters=3)
    assert model.score(X_target, y[1::2]) > 0.9


@pytest.mark.parametrize("missing_class", [False, True])
@pytest.mark.parametrize(
    "data",
    [
        load_iris(return_X_y=True),
        load_wine(return_X_y=True),
        make_moons(300, noise=0.2, random_state=0),
    ],
)
def test_defaults_do_no_harm_without_a_shift(data, missing_class):
    losses = []
    for seed in range(5):
        X, X_target, y, y_target = train_test_split(*data, test_size=0.5, random_state=seed)
        if missing_class:
            X_target, y_target = X_target[y_target > 0], y_target[y_target > 0]
        baseline = make_pipeline(StandardScaler(), SVC()).fit(X, y).score(X_target, y_target)
        losses.append(baseline - fit((X, y, X_target, None)).score(X_target, y_target))
    assert np.mean(losses) < 0.03


def test_identity_gram_matrix_warns_but_defaults_never_land_there(rng):
    X, X_target = rng.normal(size=(2, 100, 800))
    data = X, np.arange(100) % 2, X_target, None
    with pytest.warns(DegenerateKernelWarning, match="gamma is too large"):
        fit(data, kernels=[RBF(1)])
    assert fit(data).kernels_[0].gamma < 1e-3


def test_stopping_early_warns(shifted_blobs):
    with pytest.warns(ConvergenceWarning, match="relative gap"):
        fit(shifted_blobs, kernels=kernel_bank(), max_iter=1)


@pytest.mark.parametrize(
    "parameters",
    [
        {"C": 0},
        {"theta": -1},
        {"n_clusters": 2.5},
        {"aggregate": "max"},
        {"update": "newton"},
        {"scaling": "minmax"},
        {"scaling_statistics": "target"},
        {"kernels": RBF()},
        {"kernels": []},
    ],
)
def test_bad_parameter_is_named(parameters, shifted_blobs):
    with pytest.raises(ValueError, match=f"^{next(iter(parameters))} must"):
        fit(shifted_blobs, **parameters)


def test_bad_data_is_named(shifted_blobs):
    X, y, X_target, _ = shifted_blobs
    with pytest.raises(ValueError, match="X_target contains NaN"):
        fit((X, y, np.where(X_target > 6, np.nan, X_target), None))
    with pytest.raises(ValueError, match=r"\(90, 4\).*\(70, 3\)"):
        fit((X, y, X_target[:, :3], None))
    with pytest.raises(ValueError, match="one class"):
        fit((X, np.zeros(90), X_target, None))
    with pytest.raises(ValueError, match="at most 15,000"):
        DomainTransferSVC().fit(np.ones((15_001, 1)), np.arange(15_001) % 2)


@pytest.mark.benchmark_data
@pytest.mark.parametrize(("suite", "floor"), [("office31", 0.40), ("reuters", 0.68)])
def test_defaults_are_sound_on_raw_benchmarks(suite, floor):
    scores = [
        DomainTransferSVC().fit(t.X, t.y, X_target=t.X_target).score(t.X_target, t.y_target)
        for t in load_tasks(suite)
    ]
    assert np.mean(scores) >= floor
