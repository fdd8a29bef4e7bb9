"""Time and memory of one epoch as the training set grows, with the cache and without: python -m ci.scale

The footage is generated: colour videos of ShanghaiTech's frame size and clip length, trained on at 256x256. The network
is that of blur_memory's cpu profile.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

SIZE = (856, 480)
CLIP_FRAMES = 850
PED2_CLIPS = 3  # As many frames as Ped2 trains on.
SETTINGS = ["frames.colour=true", "train.epochs=1", "train.max_frames=null", "train.holdout=0"]
TINY_NETWORK = ["network.width=4", "train.crop=32", "train.batch=32"]


def write_video(path: Path, length: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    background = cv2.resize(random.integers(0, 255, (60, 107, 3), dtype=np.uint8), SIZE)
    places, steps = random.integers(0, SIZE, (8, 2)), random.integers(-3, 4, (8, 2))
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"XVID"), 24, SIZE)
    for index in range(length):
        frame = background.copy()
        for x, y in ((places + index * steps) % SIZE).tolist():
            cv2.rectangle(frame, (x, y), (x + 20, y + 60), (30, 30, 30), cv2.FILLED)
        writer.write(frame)
    writer.release()


def one_epoch(dataset: Path, out: Path, settings: list[str], environment: dict[str, str]) -> dict[str, float]:
    command = [sys.executable, "-m", "vadbench", "run", "--method", "blur_memory", "--dataset", str(dataset)]
    command += ["--profile", "cpu", "--out", str(out), *(word for each in settings for word in ("--set", each))]
    started = time.monotonic()
    process = subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    return {"seconds": round(time.monotonic() - started, 1), "peak_mb": round(usage.ru_maxrss / 1000)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1, 10], help="multiples of Ped2's training set")
    parser.add_argument("--tiny", action="store_true", help="a network so small that reading frames dominates")
    options = parser.parse_args()
    settings = SETTINGS + TINY_NETWORK * options.tiny
    with tempfile.TemporaryDirectory() as scratch:
        dataset = Path(scratch, "generated")
        for split in ("training", "testing"):
            (dataset / split).mkdir(parents=True)
        write_video(dataset / "testing" / "test.avi", 20, 0)
        (dataset / "labels.csv").write_text("clip,start,end\ntest,10,15\n")
        written = 0
        for size in sorted(options.sizes):
            for number in range(written, written := size * PED2_CLIPS):
                write_video(dataset / "training" / f"{number}.avi", CLIP_FRAMES, number)
            with tempfile.TemporaryDirectory() as cache:
                for mode, limit in (("no cache", "0"), ("cold cache", ""), ("warm cache", "")):
                    environment = {"VADBENCH_CACHE": cache, "VADBENCH_CACHE_GB": limit}
                    figures = one_epoch(dataset, Path(scratch, f"{size} {mode}"), settings, environment)
                    print(json.dumps({"frames": written * CLIP_FRAMES, "mode": mode, **figures}), flush=True)


if __name__ == "__main__":
    main()
