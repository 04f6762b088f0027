"""Runs the environment and the user's learner, as the native `LearnerRun` requests."""

import copy
import json
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any

import numpy as np

from rungs._call import Path, encode_options, run_interruptibly
from rungs._native import Fault, InputError, LearnerRun
from rungs._progress import ProgressLine
from rungs.gym._checked import CheckedEnvironment, EnvironmentFault, describe_exception
from rungs.gym._encoded import EncodedObservation, ObservationEncoder, TrainedPolicy
from rungs.gym._spaces import SpaceLayout


class LearnerJob:
    """One call of `rungs.extend` with a learner. Each phase gets a new environment."""

    def __init__(
        self,
        source: Any,
        learner: Callable[[Any, int], Any],
        timeout: float | None,
        line: ProgressLine,
    ) -> None:
        if not callable(learner):
            raise InputError(f"`learner` must be a function of (env, seed); got {learner!r:.200}")
        self._source, self._learner, self._timeout, self._line = source, learner, timeout, line
        self._best: dict[str, tuple[float, TrainedPolicy]] = {}

    def run_requests(
        self, options: Mapping[str, Any], out: Path | None, resume: bool
    ) -> tuple[tuple[str, str], TrainedPolicy | None]:
        """Returns the serialized result, and the best policy of the arm that the gate selects."""
        with CheckedEnvironment(self._source, self._timeout) as environment:
            columns = ObservationEncoder(environment, None).columns
            spec = environment.env.spec
        if options["horizon"] is None and spec is not None:
            options = {**options, "horizon": spec.max_episode_steps}
        encoded = encode_options(**options, environment=environment.name, columns=columns)
        self._run = LearnerRun(encoded, out, resume)
        self._settings = json.loads(self._run.settings)
        while request := json.loads(self._run.plan_request()):
            try:
                if request["type"] == "rollouts":
                    self._phase = "the random rollouts"
                    self._run_rollouts(request["seed"])
                else:
                    self._phase = f"seed {request['index'] + 1} of the {request['arm']} arm"
                    self._run_trial(request)
            except Fault as error:
                party = "environment" if isinstance(error, EnvironmentFault) else "learner"
                raise Fault(
                    f"{party} fault in {self._phase}: {error}\n{self._run.keep_progress()}"
                ) from error.__cause__
            self._line.finish_line()
        response = self._run.finish_run()
        arm = "extended" if json.loads(response[0])["decision"] == "admit" else "baseline"
        return response, self._best[arm][1] if arm in self._best else None

    def _run_rollouts(self, seed: int) -> None:
        episodes: list[list[list[float]]] = []
        try:
            with CheckedEnvironment(self._source, self._timeout) as environment:
                self._collect_episodes(environment, seed, episodes)
        except Fault:
            self._run.keep_progress()
            self._run.save_rollouts(episodes)
            raise
        run_interruptibly(lambda: self._run.add_rollouts(episodes))

    def _collect_episodes(
        self, environment: CheckedEnvironment, seed: int, episodes: list[list[list[float]]]
    ) -> None:
        rng, budget = np.random.default_rng(seed), self._settings["steps"]
        space = copy.deepcopy(environment.action_space)
        space.seed(int(rng.integers(2**31)))
        actions = SpaceLayout(space, "action")
        while environment.step_count < budget:
            environment.reset(seed=int(rng.integers(2**31)))
            episodes.append([environment.observed_values + [0] * (len(actions.columns) + 1)])
            for _ in range(min(self._settings["horizon"], budget - environment.step_count)):
                action = space.sample()
                numbers = actions.flatten_value(action)
                _, reward, terminated, truncated, _ = environment.step(action)
                episodes[-1].append([*environment.observed_values, *numbers, reward])
                if environment.step_count % 1000 == 0:
                    count = environment.step_count
                    self._line.update_line(f"random rollouts: {count:,} of {budget:,} steps")
                if terminated or truncated:
                    break

    def _run_trial(self, request: Mapping[str, Any]) -> None:
        arm = request["arm"]
        encoding = self._run.encoding if arm == "extended" else None
        self._line.update_line(f"{self._phase}: training")
        try:
            with CheckedEnvironment(self._source, self._timeout) as training:
                model = self._learner(EncodedObservation(training, encoding), request["seed"])
            with CheckedEnvironment(self._source, self._timeout) as evaluation:
                policy = TrainedPolicy(model, ObservationEncoder(evaluation, encoding))
                seeds = request["evaluation_seeds"]
                returns = [self._run_episode(evaluation, policy, seed) for seed in seeds]
        except EnvironmentFault:
            raise
        except Exception as error:
            raise Fault(f"exception: {describe_exception(error)}") from error
        self._run.add_trial(training.step_count, evaluation.step_count, returns)
        score = fmean(returns)
        self._line.update_line(f"{self._phase}: mean return {score:.4g}")
        if arm not in self._best or score > self._best[arm][0]:
            self._best[arm] = score, policy

    def _run_episode(
        self, environment: CheckedEnvironment, policy: TrainedPolicy, seed: int
    ) -> float:
        action, total = policy.reset(environment.reset(seed=seed)[0]), 0.0
        for step in range(self._settings["horizon"]):
            observation, reward, terminated, truncated, _ = environment.step(action)
            total += self._settings["discount"] ** step * reward
            if terminated or truncated:
                break
            action = policy.step(observation, reward)
        return total
