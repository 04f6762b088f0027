"""The wrappers for one environment and for a vector environment."""

from typing import Any, SupportsFloat, Unpack

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from rungs._augment import Extension
from rungs.gym._features import IDLE, RESET, STEP, FeatureStream, WrapperOptions


class AugmentObservation(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Adds the features of a state extension to each observation.

    They are appended to a one-dimensional `Box` observation. Any other observation becomes
    `{"features": array, "observation": observation}`. `feature_names` has their names. After
    unpickling, the wrapper must be reset.

    Args:
        env: An environment with the observations, actions and rewards of the diagnosed log.
        extension: The result of `rungs.diagnose`, the path of an extension file, or a dict with
            `inputs` and `features`.
        observation_names: The log's column name for each value of the flattened observation. By
            default, `obs_3` is the value at index 3, and `obs.key[0]` is in the `Dict` entry `key`.
        action_names: The same for the action.
        labels: For a column that has text in the log, the label of each integer value.
        duration_key: The key of the step's duration in `info`, if the extension reads durations.
        predictive_only: Whether to omit the features that only complete the state.
    """

    def __init__(
        self,
        env: gymnasium.Env[Any, Any],
        extension: Extension,
        **options: Unpack[WrapperOptions],
    ) -> None:
        RecordConstructorArgs.__init__(self, extension=extension, **options)
        gymnasium.Wrapper.__init__(self, env)
        self._stream = FeatureStream(
            extension, env.observation_space, env.action_space, 1, **options
        )
        self.feature_names = self._stream.feature_names
        self.observation_space = self._stream.space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        inputs = self._stream.encode_values("observation", observation)
        features = self._stream.update_features([RESET], inputs)
        return self._stream.append_features(observation, features[0]), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        stream = self._stream
        # The action is read first, because an environment may clip it in place.
        inputs = stream.encode_actions(action)
        observation, reward, terminated, truncated, info = self.env.step(action)
        stream.encode_values("observation", observation, inputs)
        stream.encode_values("reward", reward, inputs)
        stream.encode_durations([info], True, inputs)
        observation = stream.append_features(observation, stream.update_features([STEP], inputs)[0])
        return observation, reward, terminated, truncated, info


class VectorAugmentObservation(VectorWrapper):
    """`AugmentObservation` for a vector environment, with the same arguments.

    It supports every autoreset mode, and `reset_mask`. In the same-step mode, the observations in
    `info["final_obs"]` have features too.
    """

    def __init__(
        self, env: VectorEnv[Any, Any, Any], extension: Extension, **options: Unpack[WrapperOptions]
    ) -> None:
        super().__init__(env)
        self._stream = FeatureStream(
            extension,
            env.single_observation_space,
            env.single_action_space,
            env.num_envs,
            **options,
        )
        self.feature_names = self._stream.feature_names
        self.single_observation_space = self._stream.space
        self.observation_space = batch_space(self._stream.space, env.num_envs)
        # Vector environments of one class can share their metadata, so the attribute is preferred.
        mode = getattr(env.unwrapped, "autoreset_mode", env.metadata.get("autoreset_mode"))
        self._mode = getattr(mode, "value", mode) or "NextStep"
        self._is_reset_pending = np.zeros(env.num_envs, bool)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        # The mask is read first, because the environment removes it from `options`.
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))
        observations, info = self.env.reset(seed=seed, options=options)
        self._is_reset_pending[mask] = False
        return self._stream.append_features(observations, self._restart(observations, mask)), info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        stream = self._stream
        inputs = stream.encode_actions(actions, self.env.action_space)
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        stream.encode_values("observation", observations, inputs)
        stream.encode_values("reward", rewards, inputs)
        stream.encode_durations([info.get("final_info", {}), info], ~self._is_reset_pending, inputs)
        is_done = np.logical_or(terminated, truncated)
        finished = np.flatnonzero(is_done & (self._mode == "SameStep"))
        for index in finished:
            stream.encode_values("observation", info["final_obs"][index], inputs[index : index + 1])
        features = stream.update_features(np.where(self._is_reset_pending, RESET, STEP), inputs)
        if len(finished):
            final_observations = info["final_obs"].copy()
            for index in finished:
                final_observations[index] = stream.append_features(
                    final_observations[index], features[index]
                )
            info = {**info, "final_obs": final_observations}
            features = self._restart(observations, is_done)
        self._is_reset_pending = is_done & (self._mode == "NextStep")
        return stream.append_features(observations, features), rewards, terminated, truncated, info

    def _restart(self, observations: Any, mask: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Starts an episode in the environments of `mask`, and returns the features of all."""
        inputs = self._stream.encode_values("observation", observations)
        return self._stream.update_features(np.where(mask, RESET, IDLE), inputs)
