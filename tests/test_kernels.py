import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

from mmdtl import mmd2
from mmdtl.kernels import RBF, Inverse, InverseSquare, Laplacian, Linear, Polynomial, kernel_bank

FORMULAS = [
    (RBF(0.3), lambda r, dot: np.exp(-0.3 * r**2)),
    (Laplacian(0.3), lambda r, dot: np.exp(-0.3 * r)),
    (Inverse(0.3), lambda r, dot: 1 / (0.3 * r + 1)),
    (InverseSquare(0.3), lambda r, dot: 1 / (0.3 * r**2 + 1)),
    (Polynomial(0.3, degree=3, coef0=2), lambda r, dot: (0.3 * dot + 2) ** 3),
    (Linear(), lambda r, dot: dot),
]
RADIAL = [RBF, Laplacian, Inverse, InverseSquare]


@pytest.mark.parametrize(("kernel", "formula"), FORMULAS)
@pytest.mark.parametrize("density", [1, 0.01])
def test_values_match_the_formula(kernel, formula, density, rng, small_blocks):
    X, Y = (
        sparse.random_array((n, 300 if density < 1 else 5), density=density, rng=rng)
        for n in (23, 10)
    )
    A, B = X.toarray(), Y.toarray()
    assert_allclose(kernel(X, Y), formula(cdist(A, B), A @ B.T), atol=1e-12)
    assert_allclose(kernel(X), formula(cdist(A, A), A @ A.T), atol=1e-12)


@pytest.mark.parametrize("kernel", [kernel for kernel, _ in FORMULAS[:-1]])
def test_gamma_derivative_matches_finite_differences(kernel, rng):
    X, h = rng.normal(size=(12, 3)), 1e-6
    slope = (kernel.with_gamma(0.3 + h)(X) - kernel.with_gamma(0.3 - h)(X)) / (2 * h)
    assert_allclose(kernel.gamma_derivative(X), slope, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("family", RADIAL)
@given(seed=st.integers(0, 999), unit=st.floats(-30, 30), offset=st.floats(-1e6, 1e6))
def test_default_is_positive_definite_and_ignores_units(family, seed, unit, offset):
    X = np.random.default_rng(seed).normal(size=(15, 3))
    gram = family()(X)
    assert np.linalg.eigvalsh(gram).min() > -1e-10
    assert_allclose(family()((X + offset) * 10**unit), gram, atol=1e-7)


def test_default_gamma_is_the_median_heuristic(rng):
    X, Y = rng.normal(size=(30, 3)), rng.normal(size=(21, 3))
    median = np.median(pdist(np.vstack([X, Y]), "sqeuclidean"))
    assert RBF().scaled_to(X, Y).gamma == pytest.approx(1 / median)
    assert Inverse(relative_gamma=3).scaled_to(X, Y).gamma == pytest.approx(3 / np.sqrt(median))


def test_default_gamma_of_a_large_sample_ignores_row_order_and_outliers(rng):
    X = rng.normal(size=(3000, 10))
    gamma = RBF().scaled_to(X).gamma
    assert gamma == pytest.approx(1 / np.median(pdist(X, "sqeuclidean")), rel=0.05)
    assert RBF().scaled_to(rng.permutation(X)).gamma == pytest.approx(gamma)
    X[0] = 1e12
    assert RBF().scaled_to(X).gamma == pytest.approx(gamma, rel=0.1)


def test_one_unequal_row_among_thousands_sets_the_scale():
    assert RBF().scaled_to(np.r_[np.zeros(5000), 10.0]).gamma == pytest.approx(0.01)


def test_equal_rows_are_exactly_zero_apart(rng):
    X = rng.normal(size=(40, 800)) * 1e3
    assert (np.diag(Inverse(1.0)(X, X.copy())) == 1).all()


def test_bank_has_52_different_kernels_at_matching_scales(rng):
    X = rng.normal(size=(20, 3))
    bank = [kernel.scaled_to(X) for kernel in kernel_bank()]
    assert len(set(bank)) == 52
    gammas = np.array([kernel.gamma for kernel in bank]).reshape(4, 13)
    assert_allclose(gammas[0], RBF().scaled_to(X).gamma * 2 ** np.arange(-5, 1.1, 0.5))
    assert_allclose(gammas[1] ** 2, gammas[0])


@pytest.mark.parametrize("family", [RBF, Laplacian, Inverse, InverseSquare, Polynomial])
def test_a_missing_amplitude_gives_the_pooled_features_unit_variance(family, rng):
    X, Y = rng.normal(size=(30, 3)), rng.normal(1, size=(20, 3))
    kernel, centring = family(amplitude=None).scaled_to(X, Y), np.eye(50) - 1 / 50
    assert np.trace(centring @ kernel(np.vstack([X, Y])) @ centring) == pytest.approx(50)
    plain = family().scaled_to(X, Y)
    assert_allclose(kernel(X, Y), kernel.amplitude * plain(X, Y))
    assert_allclose(kernel.gamma_derivative(X), kernel.amplitude * plain.gamma_derivative(X))
    assert_allclose(
        mmd2(X, Y, kernel, unbiased=True) / mmd2(X, Y, plain, unbiased=True), kernel.amplitude
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RBF(0), "gamma"),
        (lambda: RBF(np.nan), "gamma"),
        (lambda: RBF("scale"), "gamma"),
        (lambda: RBF(1, relative_gamma=2), "not both"),
        (lambda: Polynomial(degree=1.5), "degree"),
        (lambda: Polynomial(coef0=-1), "coef0"),
        (lambda: RBF()([0, 1e200]), "too large"),
        (lambda: RBF()([0, 1e-200]), "too small"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("use", [lambda k, X: k(X, X[:3]), lambda k, X: mmd2(X, X, k)])
def test_a_custom_kernel_of_the_wrong_shape_is_named(use, rng):
    class Narrow(Linear):
        def evaluate(self, block):
            return block.inner_products[:, :1]

    with pytest.raises(ValueError, match=r"Narrow.evaluate returned \(5, 1\).* \(5, [35]\)"):
        use(Narrow(), rng.normal(size=(5, 2)))


def test_far_pairs_underflow_exactly_as_exp_does():
    lengths = np.array([0, 1, 700, 744, 745.1, 746, 747, 1e9, np.inf])
    assert RBF(1.0).at(lengths).tolist() == np.exp(-lengths).tolist()
