"""Tells camera views apart by their pixels, since test frames come with no scene number."""

import torch
from torch import Tensor

from vadbench.registry.method import Component
from vadbench.zoo.feature_bank.pooling import local_mean

UNFAMILIAR = -1
MOST_VIEWS = 32
# Likeness is 1 for equal pictures and about 0 for unrelated ones.
SAME_VIEW = 0.5
# Contrast is cut off here, so that a few stark objects do not outweigh the scenery.
STRONGEST_CONTRAST = 10 / 255
# Two pictures with less contrast than this are both blank, and so alike.
BLANK = 3 / 255
REMEMBERED_FRAMES = 50


class CameraRecogniser(Component):
    """The empty scene of each view in the training footage."""

    backgrounds: Tensor  # (views, 1, h, w)

    def __init__(self) -> None:
        super().__init__()
        self.register_fitted("backgrounds")
        self._members: list[int] = []
        self.start_clip(None)

    def learn(self, picture: Tensor) -> int:
        """Add a stretch's empty scene (1, h, w) to the view that it resembles, or to a new one."""
        if self._members:
            likeness, view = _likeness(picture[None], self.backgrounds)[0].max(0)
            if likeness >= SAME_VIEW or len(self._members) == MOST_VIEWS:
                self._members[view] += 1
                self.backgrounds[view] += (picture - self.backgrounds[view]) / self._members[view]
                return int(view)
        self.backgrounds = torch.cat([self.backgrounds, picture[None]])
        self._members.append(1)
        return len(self._members) - 1

    def start_clip(self, length: int | None) -> None:
        self._recent, self._seen = torch.zeros(()), 0

    def recognise(self, grey: Tensor) -> list[int]:
        """The view of each of a clip's next frames. Earlier frames count too, so a passing lorry changes nothing."""
        views = []
        for likeness in _likeness(grey, self.backgrounds).cpu():
            self._seen = min(self._seen + 1, REMEMBERED_FRAMES)
            self._recent = self._recent + (likeness - self._recent) / self._seen
            best, view = self._recent.max(0)
            views.append(int(view) if best >= SAME_VIEW else UNFAMILIAR)
        return views


def _likeness(pictures: Tensor, backgrounds: Tensor) -> Tensor:
    """(N, 1, h, w) and (views, 1, h, w) to (N, views)."""
    first, second = _detail(pictures)[:, None], _detail(backgrounds)
    return (2 * (first * second).mean(-1) + BLANK**2) / (first.square().mean(-1) + second.square().mean(-1) + BLANK**2)


def _detail(grey: Tensor) -> Tensor:
    """Local contrast at a common brightness, which the time of day changes little."""
    grey = grey / (2 * grey.mean((1, 2, 3), keepdim=True)).clamp(min=0.2)
    return (grey - local_mean(grey, 9, 9)).clamp(-STRONGEST_CONTRAST, STRONGEST_CONTRAST).flatten(1)
