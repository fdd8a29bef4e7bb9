import hashlib
import io
import os
import random
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import layouts
from vadbench.data.datasets.dataset import open_dataset
from vadbench.data.datasets.locate import DatasetMissing
from vadbench.data.datasets.public import UCSD_FOLDER
from vadbench.data.datasets.reader import Archive, readers


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        data = self.server.files[self.path]
        self.server.requests += 1
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if self.server.breaks_off else data)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """A local stand-in for the real addresses, which no test can reach while it is in place."""
    for reader in readers().values():
        monkeypatch.setattr(reader, "archives", ())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as local:
        local.files, local.requests, local.breaks_off = {}, 0, False

        def offer(dataset, name, data, folder=UCSD_FOLDER):
            local.files[f"/{name}"] = data
            url = f"http://127.0.0.1:{local.server_port}/{name}"
            archive = Archive(url, hashlib.sha256(data).hexdigest(), folder)
            readers()[dataset].archives += (archive,)
            return archive

        local.offer = offer
        threading.Thread(target=local.serve_forever, args=(0.01,)).start()
        yield local
        local.shutdown()


@pytest.fixture(scope="module")
def ucsd(tmp_path_factory, data_root):
    source = tmp_path_factory.mktemp("source")
    layouts.official(source, "ped2", data_root)
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz", dereference=True, compresslevel=1) as archive:
        archive.add(source / UCSD_FOLDER, UCSD_FOLDER)
    return data.getvalue()


def test_a_download_that_breaks_off_leaves_nothing_and_the_same_command_completes(cli, server, ucsd, tmp_path):
    server.offer("ped2", "u.tar.gz", ucsd)
    command = "data", "download", "ped2", "--data-root", tmp_path
    server.breaks_off = True
    outcome = cli(*command)
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert "Try again" in outcome.err
    server.breaks_off = False
    assert [cli(*command).status, cli(*command).status, server.requests] == [0, 0, 2]
    assert list(tmp_path.iterdir()) == [tmp_path / UCSD_FOLDER]
    assert len(open_dataset("ped2", tmp_path).test) == 12


def test_avenue_comes_in_two_archives(cli, server, tmp_path, data_root):
    layouts.official(tmp_path / "source", "avenue", data_root)
    for number, folder in enumerate(("ground_truth_demo", "Avenue Dataset")):
        archive = shutil.make_archive(tmp_path / "a", "zip", tmp_path / "source", folder)
        server.offer("avenue", f"{number}.zip", Path(archive).read_bytes(), folder)
    assert cli("data", "download", "avenue", "--data-root", tmp_path / "root").status == 0
    assert open_dataset("avenue", tmp_path / "root").labels.source == "testing_label_mask"


def test_a_wrong_checksum_is_refused(cli, server, tmp_path):
    server.offer("ped2", "u.tar.gz", b"expected")
    server.files["/u.tar.gz"] = b"something else"
    outcome = cli("data", "download", "ped2", "--data-root", tmp_path)
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert "SHA-256" in outcome.err


@pytest.mark.parametrize("kind", ["zip", "tar", "link"])
@pytest.mark.parametrize("member", ["../../../escaped", "{outside}/escaped", r"..\..\..\escaped"])
def test_members_that_lead_out_of_the_folder_are_refused(cli, server, tmp_path, kind, member):
    member, data = member.format(outside=tmp_path), io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as archive:
            archive.writestr(member, "x")
    else:
        with tarfile.open(fileobj=data, mode="w") as archive:
            entry = tarfile.TarInfo(member if kind == "tar" else "link")
            entry.type, entry.linkname = (tarfile.REGTYPE, "") if kind == "tar" else (tarfile.SYMTYPE, member)
            archive.addfile(entry)
    server.offer("ped2", f"u.{kind}", data.getvalue())
    outcome = cli("data", "download", "ped2", "--data-root", tmp_path / "root")
    assert (outcome.status, list(tmp_path.rglob("*"))) == (2, [tmp_path / "root"])
    assert "leads out of its folder" in outcome.err


@pytest.mark.parametrize(("name", "folder"), [("ped2", UCSD_FOLDER), ("synthetic", "synthetic")])
def test_what_is_there_is_never_overwritten(cli, server, tmp_path, name, folder):
    server.offer("ped2", "u.tar.gz", b"")
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "mine.txt").write_text("mine")
    outcome = cli("data", "download", name, "--data-root", tmp_path)
    assert (outcome.status, (tmp_path / folder / "mine.txt").read_text()) == (2, "mine")
    assert "never overwritten" in outcome.err


def test_shanghaitech_gets_steps(cli, tmp_path):
    assert "testing/test_frame_mask" in cli("data", "download", "sht", "--data-root", tmp_path).out


@pytest.mark.slow
def test_after_kills_at_random_moments_two_downloads_at_once_complete(server, ucsd, tmp_path):
    archive = server.offer("ped2", "u.tar.gz", ucsd)
    program = (
        "import sys; from vadbench.data.datasets import public as d; from vadbench.cli.main import main\n"
        f"d.Ped2.archives = (d.{archive!r},); print(flush=True)\n"
        "main(['data', 'download', 'ped2', '--data-root', sys.argv[1]])"
    )

    def start(root):
        process = subprocess.Popen([sys.executable, "-c", program, root], stdout=subprocess.PIPE)
        process.stdout.readline()
        return process

    timed, began = start(tmp_path / "timed"), time.monotonic()
    timed.communicate()
    duration, moments, root = time.monotonic() - began, random.Random(0), tmp_path / "root"
    interrupted = 0
    for _ in range(12):
        with start(root) as process:
            time.sleep(duration * moments.random() ** 2)
            os.kill(process.pid, signal.SIGKILL)
        try:
            dataset = open_dataset("ped2", root)
        except DatasetMissing:
            interrupted += 1
        else:
            assert not (dataset.partial_train or dataset.partial_test)
            shutil.rmtree(root / UCSD_FOLDER)
    assert interrupted
    for process in [start(root), start(root)]:
        process.communicate()
        assert process.returncode == 0
    assert list(root.iterdir()) == [root / UCSD_FOLDER]
