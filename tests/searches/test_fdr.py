import numpy as np

from lmphos.searches.fdr import q_values


def test_q_values_follow_their_definition():
    rng = np.random.default_rng(0)
    for size in (0, 1, 5, 200):
        score, is_decoy = rng.integers(0, 30, size).astype(float), rng.random(size) < 0.2

        def rate(threshold, score=score, is_decoy=is_decoy):
            passing = is_decoy[score >= threshold]
            return min(1, (passing.sum() + 1) / max((~passing).sum(), 1))

        expected = [min(rate(t) for t in set(score) if t <= own) for own in score]
        np.testing.assert_allclose(q_values(score, is_decoy), expected)


def test_a_missing_score_takes_no_part():
    q = q_values(np.array([3, np.nan, 2.0]), np.array([False, True, False]))
    np.testing.assert_array_equal(q, [0.5, np.nan, 0.5])
