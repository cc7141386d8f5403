import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.preprocessing import StandardScaler

from mmdtl import AdaptiveSVC, KMMClassifier, MatchedMMDClassifier, StackedDomains


@pytest.fixture
def stacked(shifted_blobs):
    X, y, X_target, y_target = shifted_blobs
    return np.vstack([X, X_target]), np.r_[y, y_target], np.repeat([1, -2], [90, 70])


def test_equals_the_plain_estimator_whatever_the_target_labels(stacked, shifted_blobs):
    X, y, X_target, _ = shifted_blobs
    rows, labels, domains = stacked
    labels[90:] = 99
    model = StackedDomains(MatchedMMDClassifier()).fit(rows, labels, sample_domain=domains)
    plain = MatchedMMDClassifier().fit(X, y, X_target=X_target)
    assert_array_equal(model.predict_proba(X_target), plain.predict_proba(X_target))
    assert not hasattr(StackedDomains(KMMClassifier()), "predict_proba")


def test_in_a_skada_pipeline_with_a_label_free_scorer(stacked, shifted_blobs):
    # Importing skada switches routing on for good, unless a context undoes it.
    with config_context(enable_metadata_routing=True), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import skada
        from skada.metrics import PredictionEntropyScorer

        rows, labels, domains = stacked
        labels[90:] = -1
        pipeline = skada.make_da_pipeline(StandardScaler(), StackedDomains(MatchedMMDClassifier()))
        search = GridSearchCV(
            pipeline,
            {"stackeddomains__estimator__n_landmarks": [40, 3000]},
            scoring=PredictionEntropyScorer(),
            cv=ShuffleSplit(2, test_size=0.3, random_state=0),
            error_score="raise",
        ).fit(rows, labels, sample_domain=domains)
        assert len(set(search.cv_results_["mean_test_score"])) == 2
        assert search.best_estimator_[-1].get_estimator().estimator_.adapted_
        assert np.mean(search.predict(shifted_blobs[2]) == shifted_blobs[3]) > 0.8


def test_bad_input_is_named(stacked):
    rows, labels, domains = stacked
    with pytest.raises(ValueError, match="takes no X_target"):
        StackedDomains(AdaptiveSVC()).fit(rows, labels, domains)
    with pytest.raises(ValueError, match="no source"):
        StackedDomains(KMMClassifier()).fit(rows, labels, -abs(domains))
    with pytest.raises(ValueError, match="160 rows"):
        StackedDomains(KMMClassifier()).fit(rows, labels, domains[1:])
