import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from drivecore.arrow import to_arrow, to_numpy


@given(arrays.arrays(st.sampled_from(["i4", "i8", "u1", "f2", "f4", "f8"]), st.integers(0, 9)))
def test_numbers_convert_as_arrow_converts_them(values):
    np.testing.assert_array_equal(to_arrow(values[::2]).to_numpy(), values[::2], strict=True)
    for column in (pa.array(values)[1:], pa.chunked_array([values[1:2], values[2:]])):
        np.testing.assert_array_equal(to_numpy(column), values[1:], strict=True)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1))
def test_texts_keep_their_characters(texts):
    assert to_arrow(np.array(texts)).to_pylist() == texts


def test_booleans_and_nulls():
    assert to_numpy(pa.array([False, True, False])[1:]).tolist() == [True, False]
    np.testing.assert_array_equal(to_numpy(pa.array([1, None])), [1, np.nan])
