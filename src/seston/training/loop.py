"""The training loop that every method shares."""

import math
import time
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seston.common.devices import is_leader
from seston.common.errors import SestonError
from seston.common.progress import progress, say
from seston.networks.base import Network
from seston.training.allowance import curve_points
from seston.training.budget import Budget, Schedule
from seston.training.checkpoint import Checkpoint
from seston.training.course import Course
from seston.training.hardware import Team, half_type, precision
from seston.training.history import History
from seston.training.optimiser import make_optimiser, set_learning_rate
from seston.training.recipe import Settings


class Diverged(SestonError):
    pass


class Trainer:
    def __init__(
        self, network: Network, settings: Settings, course: Course, seed: int, team: Team
    ) -> None:
        self.history = History()
        self._settings, self._course, self._seed, self._team = settings, course, seed, team
        self._best: dict[str, Tensor] = {}
        self._network = network.to(team.device).to(memory_format=torch.channels_last)
        self._shared = team.sharing_gradients(network)
        self._optimiser = make_optimiser(network, settings)
        self._half = half_type(team.device, settings.bfloat16)
        self._scaler = torch.amp.GradScaler(team.device.type, enabled=self._half == torch.float16)
        course.begin(network, team.device)

    def fit(
        self,
        budget: Budget,
        steps: int,
        reserved: float,
        checkpoint: Checkpoint,
        plan: dict[str, Any],
    ) -> int:
        """Train in place, leave the network on the processor, and return the steps taken.

        It ends after `steps`, or in time to leave `reserved` seconds of the budget. `plan` is
        saved with each checkpoint, so that a resumed run makes the same choices.
        """
        if checkpoint.facts:
            schedule = Schedule(**checkpoint.facts["schedule"])
            say(f"Resuming after step {schedule.step:,}.")
            self._restore(checkpoint)
        else:
            steps = math.ceil(steps / self._team.size) if budget.steps is None else budget.steps
            seconds = self._team.agreed(budget.seconds_for_training(reserved))
            schedule = Schedule(steps, seconds, curve_points(budget, steps))
        try:
            self._follow(schedule, checkpoint, plan)
        except Diverged:
            checkpoint.remove()  # Resuming would only diverge again.
            raise
        where = f"on {self._team}" + ", in mixed precision" * (self._half is not None)
        say(f"Trained for {schedule.step:,} steps in {schedule.elapsed:.0f} s, {where}.")
        return schedule.step

    def _follow(self, schedule: Schedule, checkpoint: Checkpoint, plan: dict[str, Any]) -> None:
        self._network.train()
        started = time.monotonic() - schedule.elapsed
        with progress("Training", 1) as advance:
            advance(schedule.done)
            while (done := schedule.done) < 1:
                self._step(schedule.step, done)
                schedule.step += 1
                schedule.elapsed = self._team.agreed(time.monotonic() - started)
                if int(min(schedule.done, 1) * schedule.points) > int(done * schedule.points):
                    self._validate(schedule)
                if checkpoint.is_due and is_leader():
                    facts = {"schedule": asdict(schedule), "history": asdict(self.history)}
                    checkpoint.save(self._state(), facts | {"plan": plan})
                advance(schedule.done - done)
        self._network.load_state_dict(self._best, strict=False)
        self._network.eval().to("cpu")

    def _step(self, step: int, done: float) -> None:
        # Seeding each step afresh makes it independent of how the run got here.
        random = np.random.default_rng([self._seed, step, self._team.rank])
        torch.manual_seed(int(random.integers(2**63)))
        settings = self._settings
        with precision(self._team.device, self._half):
            loss, scores = self._course.loss(self._shared, random)
        if not math.isfinite(loss.item()):
            raise Diverged(f"The loss became {loss.item()} at step {step + 1}. {self._cause(step)}")
        set_learning_rate(self._optimiser, settings, done)
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()
        if settings.clip_gradients:
            self._scaler.unscale_(self._optimiser)
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), settings.clip_gradients)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self.history.recent.append({"loss": loss.item(), **scores})

    def _cause(self, step: int) -> str:
        if step == 0:
            return "Nothing had been trained yet, so the starting weights are damaged."
        return f"The updates blew up. Set a learning_rate below {self._settings.learning_rate:g}."

    def _validate(self, schedule: Schedule) -> None:
        scores = self._course.validate(self._network)
        self.history.add_point(schedule.step, schedule.elapsed, scores)
        if self._settings.keep == "best" and self.history.latest_is_best:
            self._best = {name: tensor.clone() for name, tensor in self._changing().items()}
        self._network.train()

    def _changing(self) -> dict[str, Tensor]:
        frozen = {name for name, p in self._network.named_parameters() if not p.requires_grad}
        return {name: t for name, t in self._network.state_dict().items() if name not in frozen}

    def _state(self) -> dict[str, Tensor]:
        groups = {
            "network": self._changing(),
            "best": self._best,
            "course": self._course.state(),
            **self._optimiser.state_dict()["state"],  # By each parameter's number.
        }
        return {
            f"{group}/{name}": t for group, named in groups.items() for name, t in named.items()
        }

    def _restore(self, checkpoint: Checkpoint) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in checkpoint.tensors().items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        self._network.load_state_dict(groups.pop("network"), strict=False)
        self._best = groups.pop("best", {})
        course = groups.pop("course", {})
        if is_leader():  # The others must not repeat its batches.
            self._course.restore(course)
        moments = {int(number): named for number, named in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        # A fused step walks memory in order, so each moment must be laid out like its parameter.
        for parameter, state in self._optimiser.state.items():
            for name, moment in state.items():
                if moment.shape == parameter.shape:
                    state[name] = torch.empty_like(parameter).copy_(moment)
        self.history = History(**checkpoint.facts["history"])
