"""The one gradient loop."""

import math
from collections.abc import Callable
from time import monotonic
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from vadbench.engine.devices import autocast, seed_generators, training_precision
from vadbench.engine.stopwatch import Stopwatch
from vadbench.engine.training.distributed import World, moving_buffers
from vadbench.engine.training.footage import TrainingFootage
from vadbench.engine.weights import TrainingState
from vadbench.errors import UserError
from vadbench.progress import progress
from vadbench.registry.capabilities import Trainable
from vadbench.registry.method import Method
from vadbench.registry.schema import Training

# Losses are read from the device, and a checkpoint may be written, only this often.
STEPS_PER_LOG_ROW = 25
SECONDS_BETWEEN_CHECKPOINTS = 10.0
LARGEST_SHARE_SPENT_SAVING = 0.03


def schedule_length(schedule: Training, footage: TrainingFootage, span: int, processes: int) -> tuple[int, int]:
    """The steps of the whole schedule and of one epoch."""
    per_epoch = -(-footage.samples_per_epoch(span) // (schedule.batch * processes))
    return schedule.epochs * per_epoch if schedule.steps is None else schedule.steps, per_epoch


def learning_rate(schedule: Training, step: int, steps: int, steps_per_epoch: int) -> float:
    if schedule.schedule == "drop":
        factor = 0.1 if step >= schedule.drop_at else 1.0
    elif schedule.schedule == "constant":
        factor = 1.0
    else:
        position = step - step % steps_per_epoch if schedule.schedule == "cosine_by_epoch" else step
        factor = (1 + math.cos(math.pi * position / steps)) / 2
    return schedule.lr * factor * min(1, (step + 1) / (schedule.warmup + 1))


def seed_step(*numbers: int) -> None:
    """Each step has its own seed, so a resumed run draws what an unbroken one would."""
    seed_generators(int(np.random.SeedSequence(numbers).generate_state(1)[0]))


def optimise(
    method: Method,
    footage: TrainingFootage,
    schedule: Training,
    seed: int,
    state: TrainingState,
    *,
    world: World = World(),  # noqa: B008
    save: Callable[[TrainingState], None] | None = None,
    on_log_row: Callable[[int], bool] | None = None,
) -> None:
    """Train from `state.step` to the schedule's end, updating `state`.

    `on_log_row` is told the schedule's length, and says whether it spent time on validating.
    """
    device, batch_size = footage.device, schedule.batch * world.size
    steps, steps_per_epoch = schedule_length(schedule, footage, method.span, world.size)
    if state.step >= steps:
        return
    stopwatch = Stopwatch()
    optimiser = _optimiser(method, schedule, state.moments)
    footage.extract(method)
    forward = _wrapped(method, schedule, world, device)
    batches = footage.batches(method, batch_size, seed, state.step, slice(world.rank, None, world.size))
    precision = training_precision(schedule.precision, device)
    norms = [layer for layer in method.train().modules() if isinstance(layer, nn.modules.batchnorm._BatchNorm)]
    recent: list[Tensor] = []
    next_save = monotonic() + SECONDS_BETWEEN_CHECKPOINTS
    with progress("Training", steps, state.step) as advance:
        for step in range(state.step, steps):
            seed_step(seed, world.rank, step)
            batch = next(batches)
            for norm in norms if step >= schedule.freeze_norm_at * steps else ():
                norm.training = False
            rate = learning_rate(schedule, step, steps, steps_per_epoch)
            for group in optimiser.param_groups:
                group["lr"] = rate * group["scale"]
            with autocast(device, precision):
                terms = forward(batch)
            values = torch.stack([term.float() for term in terms.values()])
            values.sum().backward()
            optimiser.step()
            optimiser.zero_grad()
            if world.size > 1:
                world.average(moving_buffers(method))
            recent.append(values.detach())
            advance(1)
            if (step + 1) % STEPS_PER_LOG_ROW and step + 1 < steps:
                continue

            means = torch.stack(recent).mean(0)
            recent.clear()
            world.average([means])
            row = dict(zip(terms, means.tolist(), strict=True))
            _require_finite(method, row, state.step, step + 1)
            state.step = step + 1
            stopwatch.add_lap(state.seconds, "train")
            state.log.append({"step": state.step, "lr": rate, "loss": sum(row.values()), **row})
            if on_log_row and on_log_row(steps):
                stopwatch.add_lap(state.seconds, "validate")
            clock = monotonic()
            if save and (clock > next_save or state.step == steps):
                state.moments = _moments(method, optimiser)
                save(state)
                next_save = clock + max(SECONDS_BETWEEN_CHECKPOINTS, (monotonic() - clock) / LARGEST_SHARE_SPENT_SAVING)


def _wrapped(method: Method, schedule: Training, world: World, device: torch.device) -> Callable[..., Any]:
    module: nn.Module = method
    if world.size > 1:
        # Buffers are averaged instead of copied from rank 0, so that a memory learns from every process.
        module = DistributedDataParallel(method, broadcast_buffers=False, find_unused_parameters=True)
    if schedule.compile:
        return torch.compile(module, mode="reduce-overhead" if device.type == "cuda" else None)
    return module


def _optimiser(method: Method, schedule: Training, moments: dict[str, Tensor]) -> torch.optim.Optimizer:
    scaled = [part for part in method.components() if part.lr_scale != 1]
    scales = {weight: part.lr_scale for part in scaled for weight in part.parameters()}
    groups: dict[float, list[Tensor]] = {}
    for weight in method.parameters():
        if weight.requires_grad:
            groups.setdefault(scales.get(weight, 1.0), []).append(weight)
    if not groups or not isinstance(method, Trainable):
        raise UserError("This method has nothing to train by gradient steps. Leave out train.steps and train.epochs.")
    adam = {"betas": (schedule.momentum, schedule.beta2), "eps": schedule.eps, "fused": True}
    choices: dict[str, tuple[Callable[..., torch.optim.Optimizer], dict[str, Any]]] = {
        "adam": (torch.optim.Adam, adam),
        "adamw": (torch.optim.AdamW, adam),
        "sgd": (torch.optim.SGD, {"momentum": schedule.momentum}),
    }
    make, own = choices[schedule.optimiser]
    scaled_groups = [{"params": weights, "scale": scale} for scale, weights in groups.items()]
    optimiser = make(scaled_groups, weight_decay=schedule.weight_decay, **own)
    for key, moment in moments.items():
        name, _, kind = key.rpartition("/")
        weight = method.get_parameter(name)
        # The fused kernel needs moments in their weight's memory order.
        restored = moment.to(weight.device) if kind == "step" else torch.empty_like(weight).copy_(moment)
        optimiser.state[weight][kind] = restored
    return optimiser


def _moments(method: Method, optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    return {
        f"{name}/{kind}": moment
        for name, weight in method.named_parameters()
        for kind, moment in optimiser.state.get(weight, {}).items()
    }


def _require_finite(method: Method, terms: dict[str, float], first: int, last: int) -> None:
    broken = [f"the loss '{name}'" for name, value in terms.items() if not math.isfinite(value)]
    if not broken and not torch.nn.utils.get_total_norm(w for w in method.parameters() if w.requires_grad).isfinite():
        broken = ["a weight"]
    if broken:
        raise UserError(
            f"Training stopped: {broken[0]} turned NaN or infinite between steps {first} and {last}. "
            "The last good checkpoint is kept. Try a lower train.lr."
        )
