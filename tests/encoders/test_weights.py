import numpy as np

from nightfold.language.encoders.weights import quantized_matrix


def test_no_pair_of_weights_can_overflow_sixteen_bits():
    matrix = np.random.default_rng(0).standard_normal((384, 4096)).astype(np.float32)
    matrix[:, 0] = 0
    rounded, scales = quantized_matrix(matrix)
    pairs = rounded.astype(int).reshape(-1, 2, 4096)
    assert 255 * max(pairs.clip(min=0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min()) < 2**15
    assert (np.abs(rounded * scales - matrix) <= scales * 0.501).all()
