"""The whole networks: the paper's recurrent one, and ours that follows fields."""

from collections.abc import Collection
from typing import Any, Self

import keras
import numpy as np
from keras import KerasTensor, ops

from drivecore import configs
from drivecore.errors import UserError
from hrnet_maps.birdseye import regions
from hrnet_maps.config import ModelConfig
from hrnet_maps.model.backbone import build_backbone
from hrnet_maps.model.blocks import serializable
from hrnet_maps.model.counting import Counted, Counter, ScanningCounter
from hrnet_maps.model.drawing import Drawer, Drawn, Guide, HeadingDrawer, Starts
from hrnet_maps.model.fields import FieldBackbone, Fields
from hrnet_maps.model.following import Follower, Paths
from hrnet_maps.model.review import Review, Reviewed

Tensors = dict[str, KerasTensor]


class Network(keras.Model):
    """Takes [batch, row, column, channel] bird's-eye images to boundaries.

    It is built on construction. With `config.baseline_only` it has only the backbone.
    """

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config = config

    def start_from(self, other: Self) -> None:
        """Copies the weights of a network of the same sizes."""
        if [w.shape for w in self.weights] != [w.shape for w in other.weights]:
            raise UserError("--init_from needs a network of the same sizes as its model has")
        self.set_weights(other.get_weights())

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "config": configs.to_dict(self.config)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(configs.from_dict(ModelConfig, config["config"]), name=config["name"])

    def get_build_config(self) -> None:
        """There is nothing to record: the configuration fixes every shape."""


@serializable
class HierarchicalNetwork(Network):
    """A backbone, and the counting and drawing networks on top of it."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.backbone = build_backbone(config)
        if not config.baseline_only:
            counter = ScanningCounter if config.counter.scan else Counter
            self.counter = counter(config, name="counter")
            self.counter.build((None, *config.counter.regions, config.counter.width))
            drawer = Drawer if config.drawer.is_the_papers else HeadingDrawer
            self.drawer = drawer(config, name="drawer")
            self.drawer.build((None, *config.map_shape, config.backbone.features + 1))
        self.built = True

    def call(self, image: KerasTensor, training: bool = False) -> Tensors:
        """Returns the baseline's `band`, and the fields of `Counted` and of `Drawn`."""
        maps = self.backbone(image, training=training)
        if self.config.baseline_only:
            return {"band": maps["band"]}
        counted = self.count(maps)
        drawn = self.draw(maps, counted.region, ops.sigmoid(counted.belief_logit))
        return {"band": maps["band"], **counted._asdict(), **drawn._asdict()}

    @property
    def drawn_from(self) -> tuple[str, ...]:
        """Names of the maps that `draw` reads."""
        return ("line", "features") + (() if isinstance(self.drawer, Drawer) else ("slope",))

    def maps(self, image: KerasTensor, names: Collection[str], training: bool = False) -> Tensors:
        """Returns some of the backbone's maps, and runs only the layers that they need."""
        wanted = {name: self.backbone.output[name] for name in names}
        return dict(keras.Model(self.backbone.input, wanted)(image, training=training))

    def count(self, maps: Tensors, forced: KerasTensor | None = None) -> Counted:
        """Runs the counting network on the backbone's maps; see `Counter`."""
        return Counted._make(self.counter(maps["regions"], forced))

    def draw(
        self, maps: Tensors, region: KerasTensor, weight: KerasTensor, guide: Guide | None = None
    ) -> Drawn:
        """Runs the drawing network from [batch, boundary] regions; see `Starts` for `weight`."""
        centres_y_m = regions.region_centres(self.config)[:, 1].astype(np.float32)
        vertex = regions.first_vertex(region, self.config)
        starts = Starts(vertex, ops.take(centres_y_m, region), weight)
        features = ops.concatenate([2 * ops.sigmoid(maps["line"]), maps["features"]], -1)
        if isinstance(self.drawer, Drawer):
            return Drawn._make(self.drawer(features, starts, guide))
        return Drawn._make(self.drawer(features, maps["slope"], starts, guide))

    def draw_from(self, image: KerasTensor, region: KerasTensor, weight: KerasTensor) -> Tensors:
        """Returns the fields of `Drawn`, from given starts."""
        return self.draw(self.backbone(image), region, weight)._asdict()


@serializable
class FieldNetwork(Network):
    """`compact`: a backbone of fields, which are followed from starts, and a review of each line.

    Mirroring an image mirrors its outputs, whatever the weights.
    """

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(config, **kwargs)
        self.backbone = FieldBackbone(config, name="backbone")
        self.backbone.build((None, *config.image.shape))
        if not config.baseline_only:
            self.review = Review(config, name="review")
            self.review.build((None, None, None, config.backbone.widths[0]))
        self.built = True

    def call(self, image: KerasTensor) -> Tensors:
        """Returns the baseline's `band`, and the fields of `Paths` and of `Reviewed`."""
        fields = self.fields(image)
        if self.config.baseline_only:
            return {"band": fields.band}
        paths, reviewed = self.draw(fields)
        return {"band": fields.band, **paths._asdict(), **reviewed._asdict()}

    def fields(self, image: KerasTensor) -> Fields:
        """Runs the backbone."""
        return Fields(**self.backbone(image))

    def draw(self, fields: Fields, start: KerasTensor | None = None) -> tuple[Paths, Reviewed]:
        """Draws and reviews lines, from [batch, family, candidate] cells or from its own starts."""
        follower = Follower(fields, self.config)
        paths = follower.find() if start is None else follower.draw_from(start)
        return paths, Reviewed._make(self.review(fields.features, paths))

    def draw_from(self, image: KerasTensor, start: KerasTensor) -> Tensors:
        """Returns the fields of `Paths` and of `Reviewed`, from given starts."""
        paths, reviewed = self.draw(self.fields(image), start)
        return paths._asdict() | reviewed._asdict()


def build_network(config: ModelConfig) -> Network:
    """Returns a new network of the configured design."""
    return FieldNetwork(config) if config.design == "fields" else HierarchicalNetwork(config)
