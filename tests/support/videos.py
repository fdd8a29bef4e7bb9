"""Video files with chosen containers, codecs and timestamps, and ways to damage them."""

from fractions import Fraction

import av
import numpy as np

from vadbench.data.video.clips import open_clips
from vadbench.data.video.search import search_footage

QUALITY = {
    "libx264": {"crf": "14", "preset": "veryfast"},
    "libx265": {"crf": "14", "preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"crf": "10", "b": "0", "deadline": "realtime", "cpu-used": "8"},
    "ffv1": {},
}
FINE_QUANTISER = {"qmin": "2", "qmax": "2"}


def find_clips(path):
    return open_clips(search_footage(path).clips)


def encode(path, frames, times=None, *, fps=10, codec="libx264", gop=25, container=None, aspect=None, **options):
    """Grey frames of 8 or 16 bits, shown at `times` in seconds. An AVI can only hold whole steps of `fps`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    times = np.arange(len(frames)) / fps if times is None else times
    tick = Fraction(1, fps if path.suffix in (".avi", ".h264", ".264") else 1000)
    is_deep = frames[0].dtype == np.uint16
    with av.open(str(path), "w", container, container_options=options.pop("muxing", {})) as file:
        stream = file.add_stream(codec, fps, {**QUALITY.get(codec, FINE_QUANTISER), "g": str(gop), **options})
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape
        encoder.pix_fmt = "gray16le" if is_deep else "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.time_base, encoder.thread_count = tick, 1
        if aspect:
            encoder.sample_aspect_ratio = aspect
        for pixels, seconds in zip(frames, times, strict=True):
            picture = av.VideoFrame.from_ndarray(pixels, "gray16le" if is_deep else "gray")
            picture.pts, picture.time_base = round(seconds / tick), tick
            file.mux(stream.encode(picture))
        file.mux(stream.encode(None))
    return path


def paused(count, before, seconds, fps=10):
    return np.arange(count) / fps + seconds * (np.arange(count) >= before)


def wipe(path, start, size, filling=None):
    """Overwrite `size` bytes from the share `start` of the file, with zeros unless a filling is given."""
    data = bytearray(path.read_bytes())
    first = int(start * len(data))
    size = min(size, len(data) - first)
    data[first : first + size] = bytes(size) if filling is None else filling[:size]
    path.write_bytes(data)
    return path
