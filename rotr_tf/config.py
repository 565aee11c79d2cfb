"""Every setting of a forecaster and its training, and the presets.

The fields' defaults describe the raster network of release 0.1, so that a stored configuration
that lacks a field still means what it did.
"""

import dataclasses
import math
from typing import Annotated, Literal

import msgspec

from drivecore import configs
from drivecore.configs import Count, NonNegative, Positive, Share, Whole
from drivecore.training.config import TrainConfig
from drivecore.training.runs import Runs
from rotr_tf import bundled

Seconds = Annotated[float, msgspec.Meta(ge=0.01, le=60)]
Pixels = Annotated[int, msgspec.Meta(ge=8, le=1024)]
ClassName = Literal["vehicle", "cyclist", "pedestrian", "other"]

_CURVE_LABELS_S = 0.5  # Two labels for each knot pin a curve down.


@dataclasses.dataclass(frozen=True)
class InputConfig:
    """What the network sees, and when it is asked about.

    Attributes:
        history_s: How far back it sees.
        horizon_s: How far ahead it forecasts, unless it is asked for other times.
        step_s: Time between those forecast points.
        longest_s: How far ahead it learns its curves, if that is beyond `horizon_s`.
        form: Whether it sees a `raster` or `vectors`. Grid Map on vectors needs `both`.
        routes: How many ways ahead along the lanes are listed, as vectors.
        pieces: How many pieces of the map nearby are.
        frames: Rasters, spread evenly over the history; a single one shows the present.
        rows: Height of the raster.
        columns: Width of the raster.
        pixel_m: Size of a pixel for a target at rest.
        behind: Share of the width that lies left of the target.
        zoom_speed_mps: Pixels grow by `pixel_m` for each such speed of the target; 0 for never.
        turn_to_heading: Whether the target points right. Otherwise the source's +x does.
        map_style: The paper's RGB `picture`, or `lanes` with a channel for each direction.
        entities: How many road users are listed and drawn, the target included.
        warm_up_s: How long before the history the Kalman filter starts.
        others: Whether other road users are shown.
        road_map: Whether the map and its lights are shown.
    """

    history_s: Seconds = 2.5
    horizon_s: Seconds = 5.0
    step_s: Seconds = 1.0
    longest_s: Annotated[float, msgspec.Meta(ge=0, le=60)] = 0.0
    form: Literal["raster", "vectors", "both"] = "raster"
    routes: Annotated[int, msgspec.Meta(ge=1, le=64)] = 8
    pieces: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 24
    frames: Count = 1
    rows: Pixels = 64
    columns: Pixels = 64
    pixel_m: Positive = 0.8
    behind: Share = 0.2
    zoom_speed_mps: NonNegative = 9.0
    turn_to_heading: bool = True
    map_style: Literal["lanes", "picture"] = "lanes"
    entities: Count = 16
    warm_up_s: NonNegative = 0.0
    others: bool = True
    road_map: bool = True

    def __post_init__(self) -> None:
        steps = self.horizon_s / self.step_s
        if steps < 0.5 or not math.isclose(steps, round(steps)):
            raise ValueError(f"horizon_s={self.horizon_s} is no multiple of step_s={self.step_s}")

    @property
    def t_s(self) -> tuple[float, ...]:
        """Times of the forecast points after the present."""
        steps = round(self.horizon_s / self.step_s)
        return tuple(round(self.step_s * (step + 1), 9) for step in range(steps))

    @property
    def origin_px(self) -> tuple[float, float]:
        """The target's (column, row), with pixel centres at whole numbers."""
        return self.columns * self.behind - 0.5, self.rows / 2 - 0.5


@dataclasses.dataclass(frozen=True)
class EncoderConfig:
    """The encoder. That of vectors has only `code` and `blocks`; the rest is for a raster.

    Attributes:
        widths: Channels of each convolution.
        strides: How much each shrinks the raster.
        pool: Whether to shrink by max pooling after a convolution, and not by its stride.
        activation: Of the convolutions and the fully connected layer.
        temporal_layers: Which convolutions also run over time.
        temporal_kernels: How many frames each of those spans. They must leave one frame.
        state_channels: Whether the paper's 14 channels of entity states are in the raster.
        standardise: Whether those channels are amplified, and the first weights scaled on data.
        coordinates: Whether two channels give each pixel's position.
        code: Width of the embedding, which the fully connected layer makes.
        numbers: Whether the target's history and the entity list are also read as numbers.
        blocks: Residual layers that mix those numbers with the embedding, or attend to vectors.
    """

    widths: tuple[Count, ...] = (40, 40, 64, 64, 64)
    strides: tuple[Count, ...] = (4, 1, 2, 1, 2)
    pool: bool = False
    activation: Literal["relu", "elu"] = "relu"
    temporal_layers: tuple[Whole, ...] = (1, 4)
    temporal_kernels: tuple[Count, ...] = (1, 1)
    state_channels: bool = False
    standardise: bool = False
    coordinates: bool = False
    code: Count = 256
    numbers: bool = True
    blocks: Whole = 3

    def __post_init__(self) -> None:
        if len(self.widths) != len(self.strides):
            raise ValueError("widths and strides differ in length")
        if len(self.temporal_layers) != len(self.temporal_kernels):
            raise ValueError("temporal_layers and temporal_kernels differ in length")
        if any(layer >= len(self.widths) for layer in self.temporal_layers):
            raise ValueError("temporal_layers names a layer beyond widths")


@dataclasses.dataclass(frozen=True)
class HeadConfig:
    """What turns the embedding into forecasts.

    Attributes:
        kind: One of the paper's three heads.
        decoder: All steps at once, one by one from a GRU, or as `curves` in time.
        residual: Whether forecasts start from constant velocity.
        output_gain: Scales the Gaussian heads' last layer. Less makes its training steps finer.
        distance_weight: Weight of the mean error in metres, added to the Gaussian heads' loss.
        nearest_weight: Weight of the nearest mode's mean error, added to the exact sum's.
        width: Of the hidden layer that decodes a latent category, and of the GRU.
        modes: Latent categories, or trajectories sampled from the grids.
        latent: The `exact` sum over categories, or the paper's bound with a `sampled` one.
        temperature: Of the Gumbel-softmax.
        posterior_reads: The `future`, or its `residual` over the prior's mean forecast.
        grid_widths: Channels of the transposed convolutions; all but the first double the grid.
        skip_widths: Channels of the road map's skip branch.
        joined_widths: Channels of the convolutions after the two meet.
        subcells: Cells along each side of one pixel of the last convolution.
        sampler: How trajectories are drawn from the grids.
    """

    kind: Literal["gaussian", "gmm_cvae", "grid"] = "gaussian"
    decoder: Literal["one_shot", "gru", "curves"] = "one_shot"
    residual: bool = True
    output_gain: Positive = 1.0
    distance_weight: NonNegative = 1.0
    nearest_weight: NonNegative = 2.0
    width: Count = 128
    modes: Count = 6
    latent: Literal["exact", "sampled"] = "exact"
    temperature: Positive = 0.5
    posterior_reads: Literal["future", "residual"] = "future"
    grid_widths: tuple[Count, ...] = (48, 32)
    skip_widths: tuple[Count, ...] = (16,)
    joined_widths: tuple[Count, ...] = (32,)
    subcells: Count = 4
    sampler: Literal["coverage", "paper"] = "coverage"


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    """All that is needed to rebuild a forecaster."""

    inputs: InputConfig = InputConfig()
    encoder: EncoderConfig = EncoderConfig()
    head: HeadConfig = HeadConfig()

    def __post_init__(self) -> None:
        spanned = 1 + sum(kernel - 1 for kernel in self.encoder.temporal_kernels)
        if spanned != self.inputs.frames:
            raise ValueError(f"temporal_kernels span {spanned} frames, not {self.inputs.frames}")
        cells = self.head.subcells * 2 ** (len(self.head.grid_widths) - 1)
        if self.head.kind == "grid" and (self.inputs.rows % cells or self.inputs.columns % cells):
            raise ValueError(f"the grid head needs rows and columns that divide by {cells}")
        if self.head.kind == "grid" and self.inputs.form == "vectors":
            object.__setattr__(self, "inputs", dataclasses.replace(self.inputs, form="both"))

    @property
    def has_curves(self) -> bool:
        """Whether the network gives curves in time, and not free points."""
        return self.head.decoder == "curves" and self.head.kind != "grid"

    @property
    def labelled(self) -> InputConfig:
        """The inputs with the times that training labels, which for curves are their own."""
        if not self.has_curves:
            return self.inputs
        horizon_s = max(self.inputs.horizon_s, self.inputs.longest_s)
        step_s = horizon_s / math.ceil(horizon_s / _CURVE_LABELS_S - 1e-9)
        return dataclasses.replace(self.inputs, horizon_s=horizon_s, step_s=step_s)


@dataclasses.dataclass(frozen=True)
class DataConfig:
    """Which examples training sees.

    Attributes:
        targets: Classes to learn from, besides the tracks that the dataset marks.
        every_s: Time between examples of one track.
        marked_every_s: The same for marked tracks, which are what a benchmark scores.
        parked_share: Cap on the share of examples whose target has been standing still.
        mirror: Share of examples that are mirrored.
        hide_map: Share shown without the map.
        hide_others: Share shown without other road users.
        cut_history: Share whose history is cut at random.
        first_sight: Share whose target is shown as if just detected; for vectors only.
        pace: Each pass plays a scene faster or slower, by up to this natural logarithm.
        stretch: Likewise larger or smaller.
        faults: Share of scenes to which each pass adds a poor tracker's faults.
        val_share: Share kept for validation when no validation data is given.
        val_by_duration: Whether, in a lone recording, that is a share of the tracks' durations.
        val_score: What picks the best model: the mean `distance` of the likeliest and the nearest
            mode, or `metrics.balanced_error`, which adds likelihood and tracks that end early.
        val_cases: Size of the fixed validation sample.
        open_shards: How many shards are in memory and shuffled together.
    """

    targets: tuple[ClassName, ...] = ("vehicle",)
    every_s: Positive = 0.5
    marked_every_s: Positive = 0.1
    parked_share: Share = 0.15
    mirror: Share = 0.5
    hide_map: Share = 0.05
    hide_others: Share = 0.05
    cut_history: Share = 0.1
    first_sight: Share = 0.0
    pace: Share = 0.0
    stretch: Share = 0.0
    faults: Share = 0.0
    val_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.15
    val_by_duration: bool = False
    val_score: Literal["distance", "balanced"] = "distance"
    val_cases: Count = 1024
    open_shards: Count = 16


@dataclasses.dataclass(frozen=True)
class RunConfig:
    """One training run."""

    model: ModelConfig = ModelConfig()
    data: DataConfig = DataConfig()
    train: TrainConfig = dataclasses.field(default_factory=TrainConfig)


_PAPER = RunConfig(
    ModelConfig(
        InputConfig(
            frames=6,
            rows=128,
            columns=128,
            pixel_m=50 / 128,
            behind=0.5,
            zoom_speed_mps=0.0,
            turn_to_heading=False,
            map_style="picture",
            entities=128,
            warm_up_s=1.0,
        ),
        EncoderConfig(
            widths=(32, 32, 32, 64, 64, 128, 128, 256, 256, 512, 512, 512),
            strides=(2, 2, 1, 1, 2, 1, 2, 1, 1, 1, 1, 2),
            activation="elu",
            temporal_layers=(2, 11),
            temporal_kernels=(4, 3),
            state_channels=True,
            standardise=True,
            coordinates=True,
            code=512,
            numbers=False,
        ),
        HeadConfig(
            residual=False,
            output_gain=0.25,
            distance_weight=0.0,
            width=512,
            latent="sampled",
            posterior_reads="residual",
            grid_widths=(512, 256, 128, 64, 32, 16),
            skip_widths=(16, 16),
            joined_widths=(64, 64),
            subcells=1,
            sampler="paper",
        ),
    ),
    DataConfig(mirror=0.0, hide_map=0.0, hide_others=0.0, cut_history=0.0, val_cases=128),
    TrainConfig(
        steps=100_000,
        decay_steps=100_000,
        batch_size=16,
        optimizer="adamw",
        learning_rate=2e-4,
        warmup_steps=500,
    ),
)

_PAPER_SMALL = configs.override(
    _PAPER,
    {
        "rows": 32,
        "columns": 32,
        "pixel_m": 4.0,
        "inputs.entities": 48,
        "widths": (16, 16, 16, 32, 32, 48, 48, 48, 48, 64, 64, 96),
        "code": 128,
        "head.width": 128,
        "grid_widths": (32, 16, 16, 16, 16, 8),
        "skip_widths": (8, 8),
        "joined_widths": (8, 8),
        "val_cases": 1024,
        "batch_size": 48,
        "optimizer": "muon",
        "learning_rate": 2e-3,
        "warmup_steps": 30,
    },
)

WITH_VECTORS = {
    "model.inputs.form": "vectors",
    "model.head.decoder": "curves",
    "data.first_sight": 0.01,
    "data.pace": 0.15,
    "data.stretch": 0.1,
}

PRESETS = {
    "compact": configs.override(RunConfig(), WITH_VECTORS),
    "paper": _PAPER,
    "paper_small": _PAPER_SMALL,
}

RUNS = Runs(
    "rotr train",
    PRESETS,
    bundled.MODEL,
    digests_file="training_scenes.json",
    fine_tuning={
        "val_cases": DataConfig.val_cases,
        "open_shards": DataConfig.open_shards,
        "val_share": 0.2,
        "val_by_duration": True,
        "val_score": "balanced",
    },
    # Mirroring and made-up faults would hide the side of the road and the tracker to be learned.
    from_bundled={"mirror": 0.0, "faults": 0.0, "hide_map": DataConfig.hide_map},
)
