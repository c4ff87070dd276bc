import hashlib
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
import rdata

import corrlib
from corrlib import CorrlibError
from corrlib.findings import corpus
from corrlib.storage import atomic_path

RAW = pd.DataFrame(
    {
        "RowID": [12.0, 13.0],
        "Year": [2001.0, 2002.0],
        "ArticleID": pd.array(["A-1", "A-2"], "string[python]"),
        "X1": pd.array(["Age", "Pay"], "string[python]"),
        "X2": pd.array(["Pay", "Trust"], "string[python]"),
        "r": [0.3, -0.1],
        "studyID": [1.0, 2.0],
        "N": [100.0, 50.0],
        "TaxID1": [1.0, 2.0],
        "TaxID2": [2.0, 3.0],
    }
)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A local stand-in for the corpus's host. Its `cut` and `body` say what it sends."""
    rdata.write_rda(tmp_path / "source.rda", {"BoscoEtAl": RAW})

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.requests += 1
            self.send_response(200)
            self.send_header("Content-Length", str(len(host.body)))
            self.end_headers()
            self.wfile.write(host.body[:40])
            host.midway()
            self.wfile.write(host.body[40 : host.cut])

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        host.body, host.cut, host.requests = (tmp_path / "source.rda").read_bytes(), None, 0
        host.cache, host.midway = tmp_path / "cache", lambda: None
        monkeypatch.delenv("CORRLIB_DATA", raising=False)
        monkeypatch.setenv("CORRLIB_CACHE", str(host.cache))
        monkeypatch.setattr(corpus, "URL", f"http://127.0.0.1:{host.server_port}/sysdata.rda")
        monkeypatch.setattr(corpus, "SHA256", hashlib.sha256(host.body).hexdigest())
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        yield host
        host.shutdown()


def test_the_corpus_is_downloaded_once(server):
    first = corrlib.load_metabus()
    assert first.iloc[1, :8].tolist() == ["Pay", "Trust", -0.1, 50, 2, "A-2", 2002, 13]
    pd.testing.assert_frame_equal(corrlib.load_metabus(), first)
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("truncated", "IncompleteRead"),
        ("wrong hash", "wrong checksum"),
        ("unreachable", "refused"),
        ("proxy", "SOCKS"),
    ],
)
def test_a_failed_download_names_its_cause_and_leaves_nothing(server, fault, cause, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        if fault == "truncated":
            server.cut = 50
        elif fault == "wrong hash":
            server.body = server.body[::-1]
        elif fault == "proxy":
            monkeypatch.setenv("http_proxy", f"socks5://127.0.0.1:{closed.getsockname()[1]}")
            monkeypatch.setenv("no_proxy", "example.invalid")
        else:
            monkeypatch.setattr(corpus, "URL", f"http://127.0.0.1:{closed.getsockname()[1]}/x")
        with pytest.raises(CorrlibError) as caught:
            corrlib.load_metabus()
    assert corpus.URL in str(caught.value)
    assert str(server.cache / "sysdata.rda") in str(caught.value)
    assert cause in str(caught.value)
    assert list(server.cache.rglob("*")) == []


@pytest.mark.parametrize("pattern", ["*.rda", "*.parquet"])
def test_a_damaged_cache_file_is_replaced(server, pattern):
    whole = corrlib.load_metabus()
    (file,) = server.cache.glob(pattern)
    sound = file.read_bytes()
    file.write_bytes(sound[: len(sound) // 2])
    pd.testing.assert_frame_equal(corrlib.load_metabus(), whole)
    assert file.read_bytes() == sound


def start_loading():
    """Another process that loads the corpus from the local server, and prints its r."""
    code = f"""
from corrlib.findings import corpus
corpus.URL, corpus.SHA256 = {corpus.URL!r}, {corpus.SHA256!r}
print(corpus.load_metabus().r.tolist())
"""
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)


def test_two_processes_can_fill_one_cache(server):
    server.midway = threading.Barrier(2, timeout=60).wait  # so that both are downloading at once
    loading = [start_loading(), start_loading()]
    assert [process.communicate()[0] for process in loading] == ["[0.3, -0.1]\n"] * 2
    assert len(list(server.cache.iterdir())) == 2


def test_a_kill_during_the_download_does_no_harm(server):
    server.midway = lambda: loading.kill()
    with start_loading() as loading:
        assert loading.wait() != 0
    assert not (server.cache / corpus.FILE).exists()
    server.midway = lambda: None
    assert corrlib.load_metabus().r.tolist() == [0.3, -0.1]


def test_the_data_folder_comes_first_and_is_never_written(server, tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    monkeypatch.setenv("CORRLIB_DATA", str(folder))
    (folder / "sysdata.rda").write_bytes(server.body)
    server.cache.write_text("a file, so that no cache can be made here")
    assert len(corrlib.load_metabus()) == 2
    (folder / "sysdata.rda").write_bytes(b"other")
    with pytest.raises(CorrlibError, match="damaged or another version"):
        corrlib.load_metabus()
    assert (server.requests, [path.name for path in folder.iterdir()]) == (0, ["sysdata.rda"])


def test_a_full_disk_keeps_the_old_file(tmp_path):
    (target := tmp_path / "table.csv").write_text("old")
    with pytest.raises(CorrlibError, match="No space left"), atomic_path(target) as staged:
        staged.write_text("ne")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (target := tmp_path / "private.csv").touch(0o600)
    with atomic_path(target) as staged:
        staged.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_metabus_is_whole(metabus):
    assert (len(metabus), metabus.paper.nunique(), metabus.study.nunique()) == (114791, 1635, 2714)
    assert (metabus.year.min(), metabus.year.max()) == (1980, 2010)
