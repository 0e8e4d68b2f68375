import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from modstream.features.errors import DataError
from modstream.offline.public import Files, files

NAME, CONTENT = "set/rows.csv", b"text,label\nhi,ok\n"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A file on a local server, and the `Files` that downloads from there."""
    source = {"repo": "lab/set", "commit": "abc", "repo_path": "rows.csv"}
    source["sha256"] = hashlib.sha256(CONTENT).hexdigest()
    monkeypatch.setattr(files, "sources", lambda: {NAME: source})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    original = tmp_path / "site/lab/set/abc/rows.csv"
    original.parent.mkdir(parents=True)
    original.write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield original, Files(None, f"http://127.0.0.1:{server.server_port}", tmp_path / "cache")
        server.shutdown()


def test_a_file_is_downloaded_from_its_commit_once(published):
    original, fetch = published
    assert fetch(NAME).read_bytes() == CONTENT
    original.unlink()
    assert fetch(NAME).read_bytes() == CONTENT


def test_a_changed_file_is_refused_and_not_kept(published):
    original, fetch = published
    original.write_bytes(CONTENT + b"more,bad\n")
    with pytest.raises(DataError, match="checksum"):
        fetch(NAME)
    assert not list((fetch.downloads / "set").iterdir())


def test_a_failed_download_points_to_the_data_folder(published):
    original, fetch = published
    original.unlink()
    with pytest.raises(DataError, match=r"404.*--data-dir"):
        fetch(NAME)


def test_a_data_folder_never_falls_back_on_the_network(published, tmp_path):
    with pytest.raises(DataError, match="has no set/rows"):
        Files(tmp_path, published[1].mirror)(NAME)
