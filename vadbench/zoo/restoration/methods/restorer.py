"""The base of all methods that restore frames from corrupted or incomplete ones, and score the error."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from operator import itemgetter

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn

from vadbench.errors import UserError
from vadbench.registry.build import Parts
from vadbench.registry.capabilities import MemoryRead
from vadbench.registry.method import (
    Batch,
    Extractor,
    Footage,
    Method,
    Scores,
    View,
    full_precision,
    to_signed,
    windows_of,
)
from vadbench.zoo.motion.interfaces import Motion
from vadbench.zoo.restoration.interfaces import Attempt, Images, Loss, Memory, Need, Network, PseudoAnomaly
from vadbench.zoo.restoration.methods.autoencoder import NetworkOutput
from vadbench.zoo.restoration.methods.corruption import Corruption, restore_masked
from vadbench.zoo.restoration.methods.cue_mix import CueMix
from vadbench.zoo.restoration.methods.memory_watch import item_picture, watching_memories
from vadbench.zoo.restoration.methods.windows import Layout, Windows
from vadbench.zoo.scorers import Scorer


class Restorer(Method):
    """A subclass builds its autoencoders, then calls `add_losses`, and implements `restore`."""

    slots = {
        "pseudo_anomaly": "none",
        "motion": "none",
        "network": "unet",
        "memory": "none",
        "skip": "identity",
        "fusion": "read",
        "scorer": "psnr",
    }
    groups = ("losses",)
    scoring_settings = ("scorer",)
    predicts_motion = False
    motion_cue = 1.0  # The weight of the motion error in the score, where motion is predicted.

    def __init__(self, parts: Parts, layout: Layout, *, memory_cue: NonNegativeFloat = 0.0) -> None:
        """`memory_cue` is the share of the score that comes from the queries' distance to the memory."""
        super().__init__(parts)
        self.layout, self.window, self.lookahead = layout, layout.window, layout.window - 1 - layout.scored
        self.pseudo_anomaly, self.scorer = parts.make(PseudoAnomaly), parts.make(Scorer)
        self.motion, network = parts.make(Motion, self.shape), parts.make(Network)
        self.inputs = Images(layout.count(layout.inputs), self.shape.channels)
        self.targets = Images(layout.count(layout.targets), self.shape.channels)
        self.has_memory = parts.name(Memory) != "none"
        self.convolves_time, self.multiple = network.convolves_time, network.multiple
        self.corruption = Corruption(self.pseudo_anomaly, layout)
        self._check(parts, memory_cue)

        # A frame before the window, where motion needs one that the inputs do not give.
        self.lead = int(self.inputs.frames == 1 or (self.motion.span == 2 and self.convolves_time))
        self.span = self.lead + self.window
        self.extra = self.window * (self.pseudo_anomaly.stretch - 1)
        memory_share = memory_cue if self.has_memory else 0
        weights = {"error": 1 - memory_share, "memory": memory_share, "motion": self.motion_cue * self.predicts_motion}
        self.mix = CueMix(weights)
        self.cues = ["error", *["memory"] * self.has_memory, *["motion"] * self.predicts_motion]
        self.cue_weights = self.mix.weights
        self.exportable = self.motion.differentiable or not self.predicts_motion
        self.cached_rows: Callable[[Tensor], dict[str, Tensor]] = lambda frames: {}

    def _check(self, parts: Parts, memory_cue: float) -> None:
        name, network, unit = parts.name(PseudoAnomaly), parts.name(Network), self.multiple
        if memory_cue >= 1:
            raise UserError(f"method.memory_cue is a share and must be below 1; got {memory_cue}.")
        if self.inputs.frames < self.pseudo_anomaly.min_frames:
            raise UserError(
                f"The pseudo-anomaly '{name}' needs {self.pseudo_anomaly.min_frames} input frames or more, and this "
                f"method takes {self.inputs.frames}. Raise method.frames or choose another."
            )
        if self.pseudo_anomaly.always and self.pseudo_anomaly.stretch > 1:
            raise UserError(f"The pseudo-anomaly '{name}' acts at test time, where it cannot have extra frames.")
        if self.predicts_motion and not self.motion.channels:
            raise UserError("This method predicts motion, so it needs a motion source, such as motion=dis_flow.")
        sides = {"frames.height": self.shape.height, "frames.width": self.shape.width, "train.crop": parts.crop or 0}
        for setting, side in sides.items():
            if side % unit:
                raise UserError(f"The network '{network}' needs {setting} to be a multiple of {unit}, not {side}.")

    def add_losses(self, parts: Parts, *, motion_encoder: bool = False, whole_frames: bool = True) -> None:
        offered: dict[Need | None, bool] = {
            None: True,
            "memory": self.has_memory,
            "motion": self.motion.channels > 0 and whole_frames,
            "motion_encoder": motion_encoder,
            "motion_output": self.predicts_motion,
            "pseudo_anomaly": parts.name(PseudoAnomaly) != "none",
        }
        losses = parts.make_all(Loss, self.shape)
        self._losses = {name: loss for name, loss in losses.items() if offered[loss.needs] and loss.weight > 0}
        if not self._losses:
            raise UserError("None of the recipe's losses applies to this model. Add --set losses.intensity=1.")
        self.remarks += [
            f"The loss '{name}' is left out: this model has no {str(loss.needs).replace('_', ' ')} for it."
            for name, loss in losses.items()
            if not offered[loss.needs]
        ]
        needs = {loss.needs for loss in losses.values()}
        if motion_encoder and "motion_encoder" not in needs:
            self.remarks.append(
                "A motion encoder queries the memory in training, and no loss ties it to the features that do so at "
                "test time. Add --set losses.similarity=1, or --set method.motion_encoder=false."
            )
        if self.motion.channels and not (motion_encoder or self.predicts_motion or "motion" in needs):
            self.remarks.append("Nothing uses the motion source. Add a loss that does: --set losses.motion=1.")
        for loss in self._losses.values():
            loss.check(self.motion)
        self.losses = nn.ModuleDict(self._losses)
        compares = any(loss.needs == "motion" and loss.reads_target_motion for loss in self._losses.values())
        self._trains_on_motion = motion_encoder or compares
        self.memories = [module for module in self.modules() if isinstance(module, Memory)]

    def restore(self, inputs: Tensor, clean: Windows) -> NetworkOutput:
        """Run the networks on (corrupted) input frames."""
        raise NotImplementedError

    def extractors(self, *, training: bool) -> dict[str, Extractor]:
        is_read = self.predicts_motion or (training and self._trains_on_motion)
        return {"motion": self.motion} if self.motion.costly and is_read else {}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss_terms(self.samples(batch), batch.view)

    def samples(self, batch: Batch) -> Windows:
        frames = to_signed(batch.frames)
        return _windows(frames, batch.extracted, lambda: self.motion.extract(frames[:, : self.span], batch.view))

    def loss_terms(self, samples: Windows, view: View | None) -> dict[str, Tensor]:
        """`samples` hold the lead frame, the window and the extra frames."""
        clean, targets = samples.map(lambda images: images[:, self.lead :]), self.layout.targets
        inputs, target, sign = self.corruption.training_pair(clean.frames)
        restored = restore_masked(self.restore, inputs, clean, self.corruption.masks(inputs)[0])
        before_last = self.lead + targets.stop - 2
        attempt = Attempt(
            output=restored.output,
            target=target,
            previous=samples.frames[:, before_last : before_last + 1],
            sign=sign,
            view=view,
            readouts=restored.readouts,
            motion=self.motion,
            target_motion=lambda: clean.motion()[:, targets],
            pseudo_target=lambda: self.corruption.pseudo_target(clean.frames),
            appearance=restored.appearance,
            guide=restored.guide,
            motion_output=restored.motion,
        )
        terms = {name: loss.weight * loss(attempt) for name, loss in self._losses.items()}
        for name, loss in self._losses.items():
            if (critic := loss.critic_loss(attempt)) is not None:
                terms[f"{name}_critic"] = critic
        for name in restored.readouts[0].terms:
            terms[name] = torch.stack([readout.terms[name] for readout in restored.readouts]).sum()
        return terms

    def calibrate(self, footage: Footage) -> None:
        self.mix.calibrate(self, footage)

    def score(self, frames: Tensor) -> Scores:
        windows = self.test_windows(frames, self.cached_rows(frames))
        if not any(memory.adapts for memory in self.memories):
            return self.scores(*self.errors(windows))
        # A memory that learns from one frame changes the next one's output.
        rows = [self.errors(windows.map(itemgetter(slice(row, row + 1)))) for row in range(len(windows.frames))]
        cues = {name: torch.cat([cues[name] for cues, _ in rows]) for name in self.cues}
        return self.scores(cues, torch.cat([error_map for _, error_map in rows]))

    def test_windows(self, frames: Tensor, cached: Mapping[str, Tensor]) -> Windows:
        """Views of consecutive frames, so that each frame is converted, and its motion found, once."""
        signed, cut = to_signed(frames), partial(windows_of, length=self.window)
        extracted = {name: cut(rows) for name, rows in cached.items()}
        return _windows(cut(signed), extracted, lambda: cut(self.motion.extract(signed[None], None)[0]))

    def score_windows(self, windows: Tensor) -> Scores:
        frames = to_signed(windows)
        return self.scores(*self.errors(_windows(frames, {}, lambda: self.motion.extract(frames, None))))

    def scores(self, cues: dict[str, Tensor], error_map: Tensor) -> Scores:
        return Scores(self.mix(cues), cues, error_map)

    def errors(self, clean: Windows) -> tuple[dict[str, Tensor], Tensor]:
        """Each window's cues and error map."""
        inputs = self.corruption.test_inputs(clean.frames)
        masks = self.corruption.masks(inputs)
        attempts = [restore_masked(self.restore, inputs, clean, group) for group in masks]
        passes = 1 if masks[0] is None else len(masks[0])
        count, targets = clean.frames.shape[0], self.layout.targets
        error_map = self._error_map([each.output for each in attempts], clean.frames[:, targets])
        cues = {"error": self.scorer(error_map)}
        if self.has_memory:
            distances = [readout.squared_distances() for each in attempts for readout in each.readouts]
            cues["memory"] = torch.stack([each.reshape(passes, count, -1).mean((0, 2)) for each in distances]).mean(0)
        if self.predicts_motion:
            predicted = [each.motion for each in attempts if each.motion is not None]
            real = self.motion.to_unit(clean.motion()[:, targets])
            cues["motion"] = self.scorer.anywhere(self._error_map(predicted, real))
        for memory, readout in zip(self.memories, attempts[0].readouts, strict=True):
            if memory.adapts:
                memory.observe(readout, ((attempts[0].output - clean.frames[:, targets]) / 2).square())
        return cues, error_map

    def _error_map(self, outputs: Sequence[Tensor], target: Tensor) -> Tensor:
        scored = self.layout.scored - self.layout.targets.start
        counted = slice(None) if self.layout.score_all_targets else slice(scored, scored + 1)
        real = target[:, counted]
        with full_precision(target):
            maps = [self.scorer.error_map(each[:, counted].flatten(0, 1), real.flatten(0, 1)) for each in outputs]
        return torch.stack(maps).unflatten(1, (-1, real.shape[1])).mean((0, 2))

    def memory_reads(self, frames: Tensor) -> list[tuple[str, MemoryRead]]:
        with watching_memories(self) as reads:
            if self.has_memory:
                self.score(frames)
        return reads

    def explain(self, frames: Tensor) -> dict[str, Tensor]:
        layout = self.layout
        clean = self.test_windows(frames[1:], {})
        inputs = self.corruption.test_inputs(clean.frames)
        with watching_memories(self) as reads:
            restored = restore_masked(self.restore, inputs, clean, self.corruption.masks(inputs)[0])
        output = restored.output[0, layout.scored - layout.targets.start]
        shown = min(layout.scored - layout.inputs.start, self.inputs.frames - 1)
        pictures = {"input": self.corruption.hidden(inputs)[0, shown], "output": output}
        if reads:
            pictures["memory"] = item_picture(reads[0][1], output.shape[-2:])
        if self.motion.channels:
            previous, frame = to_signed(frames[layout.scored : layout.scored + 2])
            pictures["motion"] = self._motion_picture(previous, frame)
            pictures["output_motion"] = self._motion_picture(previous, output)
        return pictures

    def _motion_picture(self, previous: Tensor, frame: Tensor) -> Tensor:
        image = self.motion(torch.stack([previous, frame])[None, -self.motion.span :])[0, 0]
        return image if self.motion.is_flow or len(image) == 3 else image[:1]


def _windows(frames: Tensor, extracted: Mapping[str, Tensor], find_motion: Callable[[], Tensor]) -> Windows:
    return Windows(frames, cache(extracted["motion"].float if "motion" in extracted else find_motion), extracted)
