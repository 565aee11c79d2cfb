"""Every setting of a tracer and its training, and the presets.

A field's default is what it means in a stored configuration that lacks it. Together the defaults
are the first release's network. `PRESETS` has today's.
"""

import dataclasses
from typing import Annotated, Literal

import msgspec

from drivecore import configs
from drivecore.configs import Count, NonNegative, Positive, Share, Whole
from drivecore.labels import LINE_TYPES
from drivecore.storage import PathLike
from drivecore.training.config import TrainConfig
from drivecore.training.runs import Runs
from drivecore.training.workdir import Workdir
from hrnet_maps import bundled
from hrnet_maps.birdseye import PAPER, STREET_CHANNELS, BirdseyeConfig

Pair = tuple[Count, Count]
"""(rows, columns)."""

Setting = Literal["streets", "anywhere", "motorway"]
"""Where sweeps are simulated: see `SimulationConfig`."""

FAMILIES = ("paint", "road_edge")
"""What `compact` traces apart, so that a kerb never has to pass for paint."""

PAINT_TYPES = LINE_TYPES[:-1]


@dataclasses.dataclass(frozen=True)
class BackboneConfig:
    """The encoder and the decoder.

    Attributes:
        stem: Pixels of the image to one of the first level.
        widths: Channels of each level. Each is half as large as the one before.
        blocks: `Residual` blocks of each level of the encoder.
        normalise: Whether the blocks have their batch normalisation.
        up_kernel: Size of the convolution in the decoder's `BRUC` blocks.
        subpixels: Pixels of the output maps to one of the first level.
        features: Channels of the map that the drawing network crops, besides the line's.
        attending_levels: In the `fields` design, how many of the coarsest levels have attention.
    """

    stem: Pair = (6, 4)
    widths: tuple[Count, ...] = (48, 64, 96, 128)
    blocks: tuple[Count, ...] = (1, 2, 1, 1)
    normalise: bool = False
    up_kernel: Literal[1, 3] = 1
    subpixels: Pair = (2, 4)
    features: Count = 3
    attending_levels: Whole = 0

    def __post_init__(self) -> None:
        if not self.widths or len(self.widths) != len(self.blocks):
            raise ValueError("widths and blocks need one entry for each level")


@dataclasses.dataclass(frozen=True)
class CounterConfig:
    """The counting network.

    Attributes:
        regions: The grid of starting regions.
        reads: Every level of the `encoder`, or the end of the `decoder`.
        width: Channels of its state.
        kernel: Of its ConvRNN.
        scan: Whether it takes the first start from the left, and halts if there is none. Otherwise
            it has a softmax over the regions and a halting unit.
        halt_on: What that unit reads. On `each_region` it learns much faster.
    """

    regions: Pair = (16, 60)
    reads: Literal["encoder", "decoder"] = "decoder"
    width: Count = 16
    kernel: Literal[1, 3, 5] = 3
    scan: bool = True
    halt_on: Literal["pooled_state", "each_region"] = "pooled_state"


@dataclasses.dataclass(frozen=True)
class DrawerConfig:
    """The drawing network.

    Attributes:
        steps: Edges of a boundary that crosses the whole image.
        crop: Size of a crop, in pixels of the feature map.
        patch: Pixels of a crop to one of the ConvLSTM's state.
        width: Channels of that state.
        follow_heading: Whether a crop is centred where the vertex is expected, and slanted along
            the boundary. Otherwise it is upright, and centred on the previous vertex.
        share: Whether each boundary also sees the mean state of the others.
        verify: Whether the evidence along a drawn boundary has a say in keeping it. The counting
            network then goes on until it is sure that nothing is left.
    """

    steps: Count = 16
    crop: Pair = (8, 20)
    patch: Pair = (8, 1)
    width: Count = 16
    follow_heading: bool = True
    share: bool = True
    verify: bool = True

    def __post_init__(self) -> None:
        if self.crop[0] % self.patch[0] or self.crop[1] % self.patch[1]:
            raise ValueError(f"patches of {self.patch} do not tile a crop of {self.crop}")

    @property
    def is_the_papers(self) -> bool:
        """Whether it has none of our changes."""
        return not (self.follow_heading or self.share or self.verify)


@dataclasses.dataclass(frozen=True)
class FollowerConfig:
    """How the `fields` design draws and reviews lines.

    Attributes:
        candidates: How many painted lines it draws for review, and how many road edges.
        stride_m: From a vertex to where the next is looked for. That lies in the cell found there.
        strides: The most that it takes from a start, each way.
        vertices: The most that a line keeps.
        review_width: Channels of the network that reviews them.
    """

    candidates: Count = 20
    stride_m: Positive = 2.0
    strides: Count = 34
    vertices: Count = 40
    review_width: Count = 32

    def __post_init__(self) -> None:
        if not 3 <= self.vertices <= 2 * self.strides + 1:
            raise ValueError("vertices must be from 3 to twice the strides, plus one")


@dataclasses.dataclass(frozen=True)
class ModelConfig:
    """All that is needed to rebuild a network.

    Attributes:
        image: Its input.
        backbone: Encoder and decoder.
        counter: The counting network.
        drawer: The drawing network.
        max_boundaries: The most painted lines that it returns.
        baseline_only: Whether to build the backbone alone, which leaves the baseline.
        design: The paper's is `recurrent`, and has a `counter` and a `drawer`. Ours follows
            `fields`, and has a `follower` in their place.
        follower: Draws and reviews lines.
    """

    image: BirdseyeConfig = dataclasses.field(default_factory=BirdseyeConfig)
    backbone: BackboneConfig = BackboneConfig()
    counter: CounterConfig = CounterConfig()
    drawer: DrawerConfig = DrawerConfig()
    max_boundaries: Annotated[int, msgspec.Meta(ge=1, le=32)] = 8
    baseline_only: bool = False
    design: Literal["recurrent", "fields"] = "recurrent"
    follower: FollowerConfig = FollowerConfig()

    def __post_init__(self) -> None:
        shrink = 2 ** (len(self.backbone.widths) - 1)
        for size, stem in zip(self.image.shape, self.backbone.stem, strict=False):
            if size % (stem * shrink):
                raise ValueError(f"the levels need {size} pixels to divide by {stem * shrink}")
        if self.design == "fields":
            self._check_fields()
        else:
            self._check_recurrent()

    def _check_fields(self) -> None:
        if any(width % 8 for width in (*self.backbone.widths, self.follower.review_width)):
            raise ValueError("widths and review_width must be multiples of 8")
        grid = self.region_grid
        if not self.max_boundaries <= self.follower.candidates <= grid.rows * grid.columns:
            raise ValueError("candidates must be from max_boundaries to the number of cells")

    def _check_recurrent(self) -> None:
        levels = len(self.backbone.widths) if self.counter.reads == "encoder" else 1
        axes = zip(self.image.shape, self.backbone.stem, self.counter.regions, strict=False)
        for size, stem, regions in axes:
            for level in range(levels):
                pixels = size // (stem * 2**level)
                # A level that is coarser than the regions is enlarged, unless it is the first.
                if pixels % regions and (regions % pixels or not level):
                    raise ValueError(f"{regions} regions do not tile {pixels} pixels")
        if self.drawer.steps % self.counter.regions[0]:
            raise ValueError("drawer.steps must be a multiple of the rows of counter.regions")

    @property
    def map_shape(self) -> tuple[int, int]:
        """(rows, columns) of the backbone's output maps."""
        stem, subpixels = self.backbone.stem, self.backbone.subpixels
        rows, columns, _ = self.image.shape
        return rows // stem[0] * subpixels[0], columns // stem[1] * subpixels[1]

    @property
    def map_grid(self) -> BirdseyeConfig:
        """Where the pixels of those maps lie."""
        rows, columns = self.map_shape
        return dataclasses.replace(self.image, rows=rows, columns=columns)

    @property
    def region_grid(self) -> BirdseyeConfig:
        """Where the starting regions lie. In the `fields` design they are its cells."""
        rows, columns = self.counter.regions
        if self.design == "fields":
            stem = self.backbone.stem
            rows, columns = self.image.rows // stem[0], self.image.columns // stem[1]
        return dataclasses.replace(self.image, rows=rows, columns=columns)

    @property
    def step_m(self) -> float:
        """Distance along x between two vertices."""
        return self.image.ahead_m / self.drawer.steps


@dataclasses.dataclass(frozen=True)
class LossConfig:
    """Weights of the losses. The first three are the paper's.

    The `fields` design has `polyline`, `ending`, `keeping`, `band`, and those from `presence` on.

    Attributes:
        polyline: Two-way distance between each drawn boundary and the true one.
        region: Cross-entropy of the starting regions.
        halting: Binary cross-entropy of drawing or stopping.
        ending: Binary cross-entropy of each vertex being before the boundary's end.
        keeping: Binary cross-entropy of each drawn boundary being real, if that is verified.
        column: Cross-entropy of each vertex's place in its crop.
        aim: Error of where the next vertex is expected.
        line: Binary cross-entropy of a dense map of the boundaries, and the error of their slope.
        band: The baseline's: binary cross-entropy of the boundaries widened to 1 m.
        draw_from_step: Until then only the backbone and the counting network learn.
        presence: Binary cross-entropy of a line passing each cell.
        offset: Error of where it passes.
        axis: Error of its direction.
        typing: Cross-entropy of each drawn line's type, where that is labelled.
        road_edges: What a road edge counts for in all of these, beside a painted line.
    """

    polyline: NonNegative = 0.05
    region: NonNegative = 2.0
    halting: NonNegative = 2.0
    ending: NonNegative = 0.3
    keeping: NonNegative = 2.0
    column: NonNegative = 0.1
    aim: NonNegative = 0.1
    line: NonNegative = 1.0
    band: NonNegative = 0.2
    draw_from_step: Whole = 0
    presence: NonNegative = 1.0
    offset: NonNegative = 1.0
    axis: NonNegative = 0.2
    typing: NonNegative = 0.5
    road_edges: NonNegative = 0.5


@dataclasses.dataclass(frozen=True)
class DataConfig:
    """Which examples training sees.

    Attributes:
        setting: Where sweeps are simulated when no data is given.
        simulated_sweeps: How many different ones.
        cached_sweeps: How many bird's-eye images stay in memory, to be shown again.
        mirror: Share of examples that are mirrored.
        shift_m: Examples are moved sideways by up to this much.
        start_noise_m: Standard deviation of the error in the starts that training draws from.
        val_share: Share kept for validation when no validation data is given.
        val_sweeps: Size of the fixed validation sample.
        gain_noise: Standard deviation of the logarithm of a random factor for each channel.
    """

    simulated_sweeps: Count = 40_000
    cached_sweeps: Whole = 20_000
    mirror: Share = 0.5
    shift_m: NonNegative = 0.8
    start_noise_m: NonNegative = 0.2
    val_share: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.1
    val_sweeps: Count = 200
    setting: Setting = "anywhere"
    gain_noise: NonNegative = 0.0


_COMPACT_TRAINING = TrainConfig(
    steps=12_000,
    decay_steps=12_000,
    batch_size=16,
    learning_rate=3e-3,
    validate_every=1000,
    checkpoint_every=250,
)


@dataclasses.dataclass(frozen=True)
class RunConfig:
    """One training run."""

    model: ModelConfig = ModelConfig()
    loss: LossConfig = LossConfig()
    data: DataConfig = DataConfig()
    train: TrainConfig = _COMPACT_TRAINING


_COMPACT = RunConfig(
    ModelConfig(
        BirdseyeConfig(channels=STREET_CHANNELS),
        BackboneConfig(
            stem=(3, 4), widths=(32, 48, 80, 112), blocks=(1, 1, 1, 2), attending_levels=1
        ),
        max_boundaries=16,
        design="fields",
    ),
    LossConfig(polyline=0.1, ending=0.15, keeping=1.0, band=0.1),
    DataConfig(mirror=0.0, gain_noise=0.12, setting="streets"),
)

_PAPER = RunConfig(
    ModelConfig(
        PAPER,
        BackboneConfig(
            stem=(2, 2),
            widths=(16, 32, 64, 128, 128),
            blocks=(1, 1, 1, 1, 1),
            normalise=True,
            up_kernel=3,
            subpixels=(2, 2),
            features=4,
        ),
        CounterConfig(
            regions=(30, 30), reads="encoder", width=32, scan=False, halt_on="each_region"
        ),
        DrawerConfig(
            60, (60, 60), (12, 4), width=32, follow_heading=False, share=False, verify=False
        ),
    ),
    LossConfig(
        0.02, 1.0, 1.0, keeping=0.0, column=0.0, aim=0.0, line=0.0, band=0.0, draw_from_step=10_000
    ),
    DataConfig(simulated_sweeps=50_000, mirror=0.0, shift_m=0.0, val_sweeps=64),
    TrainConfig(
        steps=100_000,
        decay_steps=100_000,
        batch_size=8,
        optimizer="adamw",
        learning_rate=1e-3,
        weight_decay=5e-4,
        warmup_steps=500,
        validate_every=1000,
    ),
)

_PAPER_SMALL = configs.override(
    _PAPER,
    {
        "image.rows": 32,
        "image.columns": 512,
        "backbone.stem": (2, 4),
        "backbone.widths": (16, 24, 32, 48, 48),
        "counter.regions": (4, 32),
        "counter.width": 16,
        "drawer.steps": 12,
        "drawer.crop": (8, 20),
        "drawer.patch": (8, 1),
        "drawer.width": 16,
        "draw_from_step": 2000,
        "simulated_sweeps": 14_000,
        "val_sweeps": 200,
        "train.steps": 3600,
        "decay_steps": 3600,
        "batch_size": 16,
        "optimizer": "muon",
        "learning_rate": 5e-3,
        "weight_decay": 0.05,
        "warmup_steps": 30,
        "validate_every": 600,
        "checkpoint_every": 200,
    },
)

PRESETS = {"compact": _COMPACT, "paper": _PAPER, "paper_small": _PAPER_SMALL}

RUNS = Runs(
    "hrnet train",
    PRESETS,
    bundled.MODEL,
    digests_file="training_sweeps.json",
    fine_tuning={
        "train.steps": 1000,
        "decay_steps": 1000,
        "validate_every": 250,
        "draw_from_step": 0,
    },
)


def preset_to_resume(
    workdir: PathLike, preset: str | RunConfig | None, init_from: PathLike | None
) -> str | RunConfig | None:
    """Lets the command of a run from when `compact` was recurrent still resume it."""
    is_compact = preset == "compact" or (preset is None and init_from is None)
    if is_compact and Workdir(workdir).config.exists():
        stored = RUNS.stored_config(workdir).model
        if stored.design == "recurrent" and stored.backbone.attending_levels == 0:
            return RunConfig()
    return preset
