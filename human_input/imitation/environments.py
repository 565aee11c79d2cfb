"""Finds the Gymnasium environment in which a cloned recording is tested."""

import logging

import gymnasium
from gymnasium.envs.registration import EnvSpec

from drivecore.errors import UserError

_log = logging.getLogger(__name__)


def by_name(name: str) -> gymnasium.Env:
    """Makes the environment that the user names, as `ID` or `MODULE:ID`."""
    try:
        return gymnasium.make(name)
    except (gymnasium.error.Error, ImportError) as error:
        raise UserError(f"cannot make the environment {name}: {error}") from error


def of_dataset(spec: EnvSpec | None) -> gymnasium.Env | None:
    """Makes a dataset's environment, if that imports and wraps nothing at the dataset's word."""
    if spec is None:
        return None
    known = gymnasium.registry.get(spec.id)
    cause = "it is not registered as the dataset describes it"
    if known and known.entry_point == spec.entry_point and not spec.additional_wrappers:
        settings = {name: value for name, value in spec.kwargs.items() if name != "render_mode"}
        try:
            return gymnasium.make(spec.id, max_episode_steps=spec.max_episode_steps, **settings)
        except (gymnasium.error.Error, ImportError, TypeError) as error:
            cause = str(error)
    _log.info("The policy will not drive %s: %s. --env names an environment.", spec.id, cause)
    return None
