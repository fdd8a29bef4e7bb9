"""Scoring with 8-bit convolutions under ONNX Runtime, calibrated on training clips."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vadbench.data.video.clips import Clip
from vadbench.engine.export import INPUT, quietly, require_exportable, write_onnx
from vadbench.errors import UserError
from vadbench.registry.method import Method, Scores, windows_of

CALIBRATION_WINDOWS = 16
OPERATORS = ["Conv", "Relu", "MaxPool", "Concat", "Add", "Mul", "GlobalAveragePool"]
# Narrower layers cost little, and the first and last, which touch pixels and need their precision, are among them.
FEWEST_CHANNELS = 16


def require_quantisable(method: Method, name: str, device: torch.device) -> None:
    require_exportable(method, name)
    if device.type != "cpu":
        raise UserError("int8 scoring runs on the CPU. Add --device cpu, or use --precision bf16.")
    if any(part.adapts for part in method.components()):
        raise UserError(f"int8 scoring would freeze {name}'s memory. To accept that: --set memory.update_below=0.")


def int8_scorer(method: Method, name: str, clips: Sequence[Clip]) -> Callable[[Tensor], Scores]:
    """A stand-in for `method.score`."""
    import onnx
    import onnxruntime
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory(prefix="vadbench-int8-") as folder:
        exact, quantised = Path(folder, "exact.onnx"), Path(folder, "int8.onnx")
        write_onnx(method, name, exact)
        wide = _wide_nodes(onnx.load(exact).graph)
        if not wide:
            raise UserError(
                f"{name} has no layer of {FEWEST_CHANNELS} channels or more for int8 to speed up. Use fp32."
            )
        windows = _calibration_windows(method, clips)
        with quietly():
            quantization.quantize_static(
                exact,
                quantised,
                SimpleNamespace(get_next=lambda: next(windows, None)),
                op_types_to_quantize=OPERATORS,
                nodes_to_quantize=wide,
                per_channel=True,
                # Without VNNI, the 16-bit sums of full 8-bit products can overflow.
                reduce_range=not torch.cpu._is_vnni_supported(),
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        session = onnxruntime.InferenceSession(quantised, options, providers=["CPUExecutionProvider"])

    def score(frames: Tensor) -> Scores:
        outputs = session.run(None, {INPUT: windows_of(frames, method.window).contiguous().numpy()})
        score, error_map, *cues = map(torch.from_numpy, outputs)
        return Scores(score, dict(zip(method.cues, cues, strict=True)), error_map)

    return score


def _calibration_windows(method: Method, clips: Sequence[Clip]) -> Iterator[dict[str, np.ndarray]]:
    for number in range(CALIBRATION_WINDOWS):
        index, share = divmod((number + 0.5) / CALIBRATION_WINDOWS * len(clips), 1)
        clip = clips[int(index)]
        start = int(share * (clip.length - method.window))
        yield {INPUT: np.stack(list(clip.read(method.shape, start, start + method.window)))[None]}


def _wide_nodes(graph: Any) -> list[str]:
    """Nodes whose first input and whose output are both wide feature maps."""
    shapes = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}
    wide = {name for name, axes in shapes.items() if len(axes) >= 4 and axes[1].dim_value >= FEWEST_CHANNELS}
    return [node.name for node in graph.node if node.op_type in OPERATORS and {node.input[0], node.output[0]} <= wide]
