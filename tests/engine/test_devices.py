"""No GPU is needed: cards are imitated where torch counts them and where they are tried."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch

import vadbench
from tests.support.tiny import CPU, as_options
from vadbench import api
from vadbench.engine import device_trial, devices
from vadbench.engine.devices import choose_device, choose_devices
from vadbench.errors import UserError

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
CUDA, MPS = torch.device("cuda", 0), torch.device("mps", 0)


@pytest.fixture
def cards(monkeypatch):
    """`cards(True, False)` installs a card that works and one that does not."""

    def install(*working):
        seen = SimpleNamespace(tried=[], current=None)

        def compute(device):
            seen.tried.append(device.index)
            if not working[device.index]:
                raise RuntimeError(f"{NO_KERNEL}\nFor debugging consider passing CUDA_LAUNCH_BLOCKING=1")

        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(working))
        monkeypatch.setattr(torch.cuda, "set_device", lambda device: setattr(seen, "current", device.index))
        monkeypatch.setattr(device_trial, "_compute", compute)
        monkeypatch.setattr(devices, "fault_in_own_process", device_trial.fault_of)
        return seen

    return install


@pytest.mark.parametrize(
    ("working", "expected"),
    [([], ["cpu"]), ([0], ["cpu"]), ([0, 0], ["cpu"]), ([1], ["cuda:0"]), ([0, 1, 1], ["cuda:1", "cuda:2"])],
)
def test_a_run_and_a_sweep_agree_on_the_cards_that_work(working, expected, cards):
    seen = cards(*working)
    assert str(device := choose_device(None)) == expected[0] and seen.current == device.index
    assert list(map(str, choose_devices([]))) == expected


def test_every_command_falls_back_with_the_reason(cards, cli, tiny_dataset, tmp_path):
    cards(False)
    small = as_options({"frames.height": 32, "frames.width": 48, "train.holdout": 0.34})
    (tmp_path / "grid.yaml").write_text(f"methods: mid_clip\ndatasets: {tiny_dataset}")
    run = cli("run", "--method", "copy_last", "--dataset", tiny_dataset, "--out", tmp_path, "--json", *small)
    sweep = cli("sweep", tmp_path / "grid.yaml", "--out", tmp_path, "--json")
    detect = cli(
        "detect", tiny_dataset / "testing", "--run", json.loads(run.out)["run_dir"], "--out", tmp_path / "found"
    )
    assert json.loads(run.out)["profile"] == json.loads(sweep.out)["profile"] == "cpu"
    for outcome in (run, sweep, detect):
        assert outcome.status == 0 and outcome.err.count(f"cuda:0: {NO_KERNEL}.\nWarning: Using the CPU") == 1


def test_a_card_that_was_asked_for_is_not_replaced(cards):
    cards(False, True)
    for choose in (lambda: choose_device("CUDA"), lambda: choose_devices(["cuda:1", "cuda:0"])):
        with pytest.raises(UserError, match=f"cuda:0: {NO_KERNEL}. Use --device cpu"):
            choose()


def test_the_cpu_is_taken_without_touching_a_card(cards):
    seen = cards(True)
    assert [choose_device("cpu"), *choose_devices(["cpu", "cpu"])] == [CPU] * 3 and not seen.tried


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cuda:1", "cuda:" + "9" * 30, "cuda:٠", "mps:1", "meta"])  # noqa: RUF001
def test_wrong_names_are_refused(name, cards):
    cards(True)
    with pytest.raises(UserError, match=r"Unknown device|no device"):
        choose_device(name)


def test_under_torchrun_a_process_tries_its_own_card_alone_and_never_falls_back(cards, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    seen = cards(True, True)
    assert (str(choose_device(None)), str(choose_device("cuda")), seen.tried) == ("cuda:1", "cuda:1", [1, 1])
    cards(True, False)
    with pytest.raises(UserError, match=NO_KERNEL):
        choose_device(None)


def test_a_slurm_job_with_a_gpu_never_falls_back(tiny_dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(api, "run_on_slurm", lambda work, cells, *rest: [(cell, api.Outcome()) for cell in cells])
    (grid := tmp_path / "grid.yaml").write_text(f"methods: random\ndatasets: {tiny_dataset}")
    for options, device in (({}, "cuda"), ({"gpus_per_node": 0}, None)):
        ((cell, _),) = vadbench.sweep(grid, executor="slurm", slurm=options, out=tmp_path)
        assert cell.device == device


def test_the_trial_computes_and_its_own_process_gives_torchs_reason():
    device_trial._compute(CPU)
    assert device_trial.fault_in_own_process(CUDA) == device_trial.fault_of(CUDA) != ""


def test_mps_is_taken_only_when_named_and_computes_in_fp32(cards, monkeypatch):
    monkeypatch.setattr(torch.mps, "device_count", lambda: 1)
    monkeypatch.setattr(device_trial, "_compute", lambda device: None)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    assert (choose_device("mps"), choose_device(None)) == (MPS, CPU)
    assert devices.training_precision("auto", MPS) == devices.scoring_precision("auto", MPS) == "fp32"
    assert (devices.default_profile(MPS), devices.describe(MPS)) == ("cpu", "Apple GPU (mps)")


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (MPS allocated")])
def test_a_full_gpu_is_named(error):
    with pytest.raises(UserError, match="memory is full"), devices.within_memory():
        raise error


def precisions():
    return torch.backends.cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision


@pytest.mark.parametrize("scope", ["verb", "frame"])
def test_fp32_is_not_tf32_and_the_caller_keeps_their_setting(scope, request):
    torch.backends.cuda.matmul.allow_tf32 = True
    request.addfinalizer(lambda: setattr(torch.backends.cuda.matmul, "allow_tf32", False))
    assert precisions() == ("tf32", "tf32")
    with devices.restoring_torch_state() if scope == "verb" else devices.autocast(CUDA, "fp32"):
        if scope == "verb":
            devices.place(torch.nn.Identity(), CUDA)
        assert precisions() == ("ieee", "ieee")
        assert not torch.backends.cudnn.allow_tf32
    assert precisions() == ("tf32", "tf32") and not torch.backends.cudnn.benchmark
    assert torch.backends.cudnn.allow_tf32 and torch.backends.cuda.matmul.allow_tf32


def test_on_a_real_gpu_fp32_scores_are_the_cpus(gpu_environment, run_tiny):
    program = (
        "import sys, numpy, vadbench; frames = numpy.random.default_rng(0).integers(0, 255, (6, 32, 48), 'uint8')\n"
        "detector = vadbench.load(sys.argv[1], device=sys.argv[2]); print([detector(each) for each in frames][-1])"
    )
    run = run_tiny(settings={"scoring.precision": "fp32"}).run_dir
    cpu, gpu = (
        subprocess.run([sys.executable, "-c", program, run, name], env=gpu_environment, capture_output=True, text=True)
        for name in ("cpu", "cuda")
    )
    if "Use --device cpu" in gpu.stderr:
        pytest.skip("this torch cannot use the GPU")
    assert float(gpu.stdout) == pytest.approx(float(cpu.stdout), rel=1e-4)
