"""Fits the history and the horizon to what a dataset offers."""

import dataclasses
import logging
import math
from collections.abc import Sequence

import numpy as np

from rotr_tf.config import InputConfig
from rotr_tf.datasets.catalogue import Entry
from rotr_tf.inputs.motion import LABEL_SLACK_S

log = logging.getLogger(__name__)


def fit_history(inputs: InputConfig, entries: Sequence[Entry]) -> InputConfig:
    """Shrinks the history to what precedes the dataset's present."""
    presents = [entry.present_s for entry in entries if entry.present_s]
    history_s = max(0.1, round(float(np.median(presents)), 1)) if presents else math.inf
    if history_s >= inputs.history_s:
        return inputs
    log.info("History: %g s, which is what precedes the dataset's present.", history_s)
    return dataclasses.replace(inputs, history_s=history_s)


def fit_horizon(inputs: InputConfig, entries: Sequence[Entry]) -> InputConfig:
    """Shrinks the horizon and `longest_s` to the whole second that 90% of marked targets reach."""
    reaches = [reach_s for entry in entries for reach_s in entry.reach_s]
    reach_s = sorted(reaches)[len(reaches) // 10] + LABEL_SLACK_S if reaches else math.inf
    whole_s = float(math.floor(min(reach_s, 1e9)))
    inputs = dataclasses.replace(inputs, longest_s=min(inputs.longest_s, max(0.0, whole_s)))
    within = [t_s for t_s in inputs.t_s if t_s <= whole_s]
    if reach_s >= inputs.horizon_s or not within:
        return inputs
    log.info("Horizon: %g s, which 90%% of the marked targets reach.", within[-1])
    return dataclasses.replace(inputs, horizon_s=within[-1])
