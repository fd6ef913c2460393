import numpy as np
import pytest

import swath as sw


def test_channel_shuffle_interleaves_groups():
    x = np.arange(6, dtype=np.uint8).reshape(1, 1, 1, 6)
    assert sw.channel_shuffle(x, 2, layout="NHWC").ravel().tolist() == [0, 3, 1, 4, 2, 5]


@pytest.mark.parametrize(
    ("order", "axes"), [("block_first", (0, 3, 5, 1, 2, 4)), ("channel_first", (0, 1, 3, 5, 2, 4))]
)
def test_space_to_depth_and_back(rng, order, axes):
    x = rng.random((2, 3, 4, 6), np.float32)
    deep = sw.space_to_depth(x, 2, order=order)
    expected = x.reshape(2, 3, 2, 2, 3, 2).transpose(axes).reshape(2, 12, 2, 3)
    np.testing.assert_array_equal(deep, expected)
    np.testing.assert_array_equal(sw.depth_to_space(deep, 2, order=order), x)


def test_space_to_batch_pads_and_batch_to_space_crops():
    x = np.array([[[[1, 2, 3]]]], np.int16)
    padding = [(0, 0), (1, 0)]
    batches = sw.space_to_batch(x, (1, 2), padding=padding)
    assert batches.tolist() == [[[[0, 2]]], [[[1, 3]]]]
    np.testing.assert_array_equal(sw.batch_to_space(batches, (1, 2), padding=padding), x)


def test_an_unknown_order_lists_the_choices():
    with pytest.raises(sw.Error, match="block_first, channel_first"):
        sw.depth_to_space(np.zeros((1, 4, 1, 1)), 2, order="DCR")
