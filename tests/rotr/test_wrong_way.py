import numpy as np

from rotr_tf.ablation.wrong_way import against_traffic
from tests.made_up import street


def test_only_driving_against_a_lane_is_the_wrong_way():
    xy = np.array([[0.0, 0.5], [0, 0.5], [0, 0.5], [0, 30]])
    velocity = np.array([[-5.0, 0], [5, 0], [0, 5], [-5, 0]])
    assert against_traffic(street().road_map, xy, velocity).tolist() == [True, False, False, False]
