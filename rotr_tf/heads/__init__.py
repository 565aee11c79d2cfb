"""The paper's three ways from an embedding to forecasts, and our forms of them."""

from rotr_tf.config import ModelConfig
from rotr_tf.heads.base import Head
from rotr_tf.heads.curves import CurveHead
from rotr_tf.heads.gaussian import GaussianHead
from rotr_tf.heads.gmm_cvae import ExactMixtureHead, GmmCvaeHead
from rotr_tf.heads.grid import GridHead, ResidualGridHead

HEADS: dict[str, type[Head]] = {
    "gaussian": GaussianHead,
    "gmm_cvae": GmmCvaeHead,
    "grid": GridHead,
}
"""The paper's heads, by `HeadConfig.kind`."""


def make_head(config: ModelConfig) -> Head:
    """Returns the paper's head, or our form of it where the configuration asks for one."""
    head = config.head
    if config.has_curves:
        return CurveHead(config)
    if head.kind == "gmm_cvae" and head.latent == "exact":
        return ExactMixtureHead(config)
    if head.kind == "grid" and head.residual:
        return ResidualGridHead(config)
    return HEADS[head.kind](config)
