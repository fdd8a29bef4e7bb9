import numpy as np
import onnxruntime
import pytest
import torch

import vadbench
from tests.support.tiny import CPU, built, street
from vadbench.benchmarks.runs.folder import RunFolder
from vadbench.data.scorefile import read_own_scores
from vadbench.registry.capabilities import Exportable
from vadbench.registry.method import windows_of
from vadbench.registry.recipes import list_recipes

QUICK = ["blur_memory", "grid_inpaint", "mnad_pred", "memae", "mpn"]
OTHERS = [each.name for each in list_recipes() if each.name not in [*QUICK, "blur_memory_flow"]]


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)])
def test_onnx_runtime_gives_pytorchs_scores_at_any_batch_size(name, run_tiny, tmp_path):
    run_dir = run_tiny(name, settings={} if hasattr(built(name), "losses") else {"train.steps": 0}).run_dir
    method = RunFolder(run_dir).load_method(CPU)
    if not (isinstance(method, Exportable) and method.exportable):
        with pytest.raises(vadbench.UserError, match="cannot run as ONNX"):
            vadbench.export(run_dir, tmp_path / "model.onnx")
        return
    session = onnxruntime.InferenceSession(vadbench.export(run_dir, tmp_path / "model.onnx"))
    frames = torch.from_numpy(street(0, 20, size=(32, 32))[..., : method.shape.channels])
    for batch in (1, 5):
        method.start_clip(None)
        for part in method.components():
            part.adapts = False
        with torch.no_grad():
            expected = method.score(frames[: batch + method.window - 1])
        windows = windows_of(frames, method.window)[:batch].contiguous().numpy()
        score, error_map = session.run(["score", "error_map"], {"frames": windows})
        np.testing.assert_allclose(score, expected.score, atol=1e-4, rtol=1e-5)
        np.testing.assert_allclose(error_map, expected.error_map, atol=1e-4, rtol=0)


def test_what_is_no_network_is_refused_and_leaves_no_file(run_tiny, cli, tmp_path):
    outcome = cli("export", run_tiny("vec").run_dir, "--out", tmp_path / "out" / "model.onnx")
    assert outcome.status == 2 and "cannot run as ONNX" in outcome.err
    assert not any((tmp_path / "out").glob("*"))


def test_a_missing_extra_is_named(run_tiny, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("vadbench.errors.find_spec", lambda module: None)
    assert 'pip install ".[onnx]"' in cli("export", run_tiny().run_dir, "--out", tmp_path / "model.onnx").err


def test_int8_follows_fp32_from_the_same_weights(run_tiny):
    settings = {"network.width": 16, "train.steps": 40, "train.lr": 2e-3}
    exact, quantised = run_tiny(settings=settings), run_tiny(settings={**settings, "scoring.precision": "int8"})
    first, second = (read_own_scores(result.scores)["a"]["score"] for result in (exact, quantised))
    assert not np.array_equal(first, second)
    assert np.corrcoef(first, second)[0, 1] > 0.98
