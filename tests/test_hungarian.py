import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from mmdtl.hungarian import trace_hungarian


@settings(max_examples=200)
@given(seed=st.integers(0, 9999), size=st.integers(1, 9), n_levels=st.sampled_from([1, 2, 4, 999]))
def test_trace_agrees_with_scipy_on_matrices_with_ties(seed, size, n_levels):
    costs = 0.1 * np.random.default_rng(seed).integers(n_levels, size=(size, size)) - 0.2
    trace = trace_hungarian(costs)
    assignment = trace[-1].assignment
    assert sorted(assignment) == list(range(size))
    assert costs[range(size), assignment].sum() == pytest.approx(
        costs[linear_sum_assignment(costs)].sum()
    )
    for snapshot in trace[1:]:
        assert snapshot.matrix.min() == 0
        if snapshot.lines:
            rows, columns = snapshot.lines
            zeros = snapshot.matrix == 0
            assert not zeros[~rows][:, ~columns].any()
            most_zeros = zeros[linear_sum_assignment(zeros, maximize=True)].sum()
            assert rows.sum() + columns.sum() == most_zeros


def test_steps_come_in_the_thesis_order():
    trace = trace_hungarian(np.outer([1, 2, 3], [1, 2, 3]))
    assert [snapshot.step for snapshot in trace] == [0, 1, 2, 3, 5, 3, 4]


@pytest.mark.parametrize("costs", [[[1, 2]], [], [[np.nan]]])
def test_bad_matrix(costs):
    with pytest.raises(ValueError, match="square matrix"):
        trace_hungarian(costs)
