"""The paper's three ways from a code to forecasts."""

from rotr_tf.heads.base import Head
from rotr_tf.heads.gaussian import GaussianHead
from rotr_tf.heads.gmm_cvae import GmmCvaeHead
from rotr_tf.heads.grid import GridHead

HEADS: dict[str, type[Head]] = {
    "gaussian": GaussianHead,
    "gmm_cvae": GmmCvaeHead,
    "grid": GridHead,
}
