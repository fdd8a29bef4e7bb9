"""Drawing the `synthetic` dataset: a street with two lanes and a pavement, from a seed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from vadbench.data.labels import spans

HEIGHT, WIDTH = 96, 128
Event = Literal["fast_car", "runners", "wrong_way", "cart", "parked_cart"]
Shape = Literal["car", "walker", "cart"]
Colour = tuple[int, int, int]

# The height of each lane's middle, and the direction of its traffic.
LANES = ((46, -1), (76, 1))
PAVEMENT = 21
CAR_SPEED, WALKING_SPEED = (0.9, 1.2), (0.35, 0.6)
PAINTS: tuple[Colour, ...] = ((150, 120, 95), (165, 170, 170), (90, 95, 150), (105, 135, 105))
YELLOW = (40, 215, 240)
_SUBPIXEL_BITS = 4

TRAINING_LENGTHS = (80, 72, 88, 64, 80, 96, 72, 88)
# Each clip's length, its event, and the frame at which that is in the middle of the picture. Events lie early as
# often as late, so a frame's place in its clip says little.
TEST_CLIPS: tuple[tuple[int, Event, int], ...] = (
    (90, "fast_car", 30),
    (80, "parked_cart", 42),
    (84, "wrong_way", -4),
    (88, "runners", 62),
    (76, "cart", -60),
    (96, "parked_cart", 50),
)


@dataclass(frozen=True)
class Mover:
    """Something that crosses the picture at a steady speed, in pixels a frame."""

    shape: Shape
    x: float  # At frame 0.
    y: float
    speed: float
    colour: Colour
    appears: int = 0

    def draw(self, canvas: np.ndarray, frame: int, *, as_mask: bool = False) -> None:
        x = self.x + self.speed * frame
        if frame < self.appears or not -20 < x < WIDTH + 20:
            return
        for left, top, right, bottom, colour in self._boxes():
            corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)]) + np.array([x, self.y])
            points = np.round(corners * (1 << _SUBPIXEL_BITS)).astype(np.int32)
            paint, edge = ((1,), cv2.LINE_8) if as_mask else (colour, cv2.LINE_AA)
            cv2.fillConvexPoly(canvas, points, paint, edge, _SUBPIXEL_BITS)

    def _boxes(self) -> list[tuple[float, float, float, float, Colour]]:
        if self.shape == "walker":
            return [(-2, -3, 2, 5, self.colour), (-1.2, -6.5, 1.2, -4, (120, 150, 185))]
        if self.shape == "car":
            windscreen = 4 * np.sign(self.speed)
            return [(-10, -4.5, 10, 4.5, self.colour), (windscreen - 1.5, -3, windscreen + 1.5, 3, (75, 65, 60))]
        stripes = [(left, -7.0, left + 3, 7.0, (40, 30, 150)) for left in (-6.0, 3.0)]
        return [(-10, -7, 10, 7, self.colour), *stripes]


def write_dataset(folder: Path) -> None:
    """In the layout of a user's own folder."""
    for number, length in enumerate(TRAINING_LENGTHS, 1):
        _write_clip(folder / "training" / f"{number:02}", number, length)
    rows = ["clip,start,end"]
    mask_folder = folder / "testing" / "test_pixel_mask"
    mask_folder.mkdir(parents=True)
    for number, (length, event, passing) in enumerate(TEST_CLIPS, 1):
        name = f"{number:02}"
        masks = _write_clip(folder / "testing" / name, 100 + number, length, (event, passing))
        np.save(mask_folder / f"{name}.npy", masks)
        rows += [f"{name},{start},{end}" for start, end in spans(masks.max(axis=(1, 2)) > 0)]
    (folder / "labels.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")


def _write_clip(folder: Path, seed: int, length: int, event: tuple[Event, int] | None = None) -> np.ndarray:
    """Returns the masks. `event` is what is abnormal, and the frame at which it is in the middle."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(seed)
    normal = _traffic(random, length)
    abnormal = _intruders(*event) if event else []
    background = _background()
    # Sensor noise is cut from one sheet: drawing it anew would take longer than all the rest.
    noise = random.integers(0, 3, (2 * HEIGHT, WIDTH, 3), np.uint8)
    masks = np.zeros((length, HEIGHT, WIDTH), np.uint8)
    for index, mask in enumerate(masks):
        frame = background.copy()
        for mover in normal + abnormal:
            mover.draw(frame, index)
        for mover in abnormal:
            mover.draw(mask, index, as_mask=True)
        row = random.integers(HEIGHT)
        (folder / f"{index:03}.png").write_bytes(cv2.imencode(".png", cv2.add(frame, noise[row : row + HEIGHT]))[1])
    return masks


def _background() -> np.ndarray:
    picture = np.full((HEIGHT, WIDTH, 3), (88, 86, 84), np.uint8)
    picture[:9], picture[9:33], picture[90:] = (112, 116, 124), (130, 132, 134), (104, 118, 106)
    for left in range(4, WIDTH, 20):
        picture[2:7, left : left + 8] = (120, 108, 100)
        picture[60:62, left : left + 10] = 135
    return cv2.GaussianBlur(picture, (0, 0), 1.2)


def _traffic(random: np.random.Generator, length: int) -> list[Mover]:
    """Uneven streams, so that the amount of motion alone does not give an event away."""
    movers = []
    streams: list[tuple[Shape, int, int, tuple[float, float]]] = [
        *(("car", y, direction, CAR_SPEED) for y, direction in LANES),
        ("walker", PAVEMENT - 3, -1, WALKING_SPEED),
        ("walker", PAVEMENT + 3, 1, WALKING_SPEED),
    ]
    for shape, y, direction, speeds in streams:
        speed = random.uniform(*speeds)
        x = -speed * length - random.uniform(20, 80)
        while x < WIDTH + 20:
            start = x if direction > 0 else WIDTH - x
            movers.append(Mover(shape, start, y + random.uniform(-2, 2), direction * speed, _paint(random)))
            x += random.uniform(40, 110)
    return movers


def _intruders(event: Event, passing: int) -> list[Mover]:
    def crossing(shape: Shape, y: float, speed: float, colour: Colour, behind: float = 0) -> Mover:
        return Mover(shape, WIDTH / 2 - speed * (passing + behind), y, speed, colour)

    (upper, leftwards), (lower, rightwards) = LANES
    # Fast and wrong-way traffic looks like any other; only the cart has a shape and colours of its own.
    return {
        "fast_car": [crossing("car", lower - 8, 4.5 * rightwards, PAINTS[1])],
        "wrong_way": [crossing("car", upper + 8, -1.8 * leftwards, PAINTS[1])],
        "runners": [crossing("walker", PAVEMENT + 3 * n, -4.0, PAINTS[2], behind=n) for n in (-1, 0, 1)],
        "cart": [crossing("cart", PAVEMENT, 0.8, YELLOW)],
        "parked_cart": [Mover("cart", WIDTH / 2, PAVEMENT, 0, YELLOW, appears=passing)],
    }[event]


def _paint(random: np.random.Generator) -> Colour:
    return PAINTS[random.integers(len(PAINTS))]
