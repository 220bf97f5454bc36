"""Named corpora, through the real `datasets` library and a stand-in for its hub on loopback."""

import hashlib
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus_engine import InputError, SourceError, read_corpus
from tests.corpus_engine.corpus.reading import read

PINNED = "b04c8d1ceb2f5cd4588862100d08de323dccfbaa"
CARD = "- config_name: {0}\n  data_files:\n  - split: {1}\n    path: {2}\n"


def parquet(**columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


class Hub(BaseHTTPRequestHandler):
    """Serves `server.files` as the data set `server.dataset`, after `server.faults`."""

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.asked.append(f"{self.command} {path}")
        pause, hub.pause = hub.pause, 0
        threading.Event().wait(pause)
        api, name = f"/api/datasets/{hub.dataset}", path.partition(f"/resolve/{PINNED}/")[2]
        fault = next((text for text in hub.faults if text in path), None)
        if fault and hub.faults[fault]:
            self.reply(hub.faults[fault].pop(0), {})
        elif path.startswith("/api/datasets/short"):
            self.reply(307, {}, Location=path.replace("/api/datasets/short", api))
        elif path.startswith(f"{api}/tree/"):
            self.reply(200, [self.describe(name) for name in hub.files])
        elif path == api or path.startswith(f"{api}/revision/"):
            siblings = [{"rfilename": name} for name in hub.files]
            self.reply(200, {"id": hub.dataset, "sha": PINNED, "siblings": siblings})
        elif name in hub.files and "Range" in self.headers:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self.reply(206, hub.files[name][first : last + 1])
        elif name in hub.files:
            self.reply(200, hub.files[name], ETag=self.describe(name)["oid"])
        else:
            self.reply(404, {}, **{"X-Error-Code": "EntryNotFound" if name else "RepoNotFound"})

    do_HEAD = do_GET

    def do_POST(self):
        body = unquote(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.reply(200, [self.describe(name) for name in self.server.files if name in body])

    def describe(self, name):
        content = self.server.files[name]
        oid = hashlib.sha1(content).hexdigest()
        return {"type": "file", "path": name, "size": len(content), "oid": oid}

    def reply(self, status, body, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            **headers,
            "X-Repo-Commit": PINNED,
            "Content-Length": len(body),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.server.sent += len(body)
            self.wfile.write(body)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    from datasets import config
    from huggingface_hub import HfFileSystem, constants

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        server.asked, server.faults, server.dataset = [], {}, "wikimedia/wikipedia"
        server.sent, server.pause = 0, 0
        cards = [CARD.format(f"20231101.{code}", "train", f"{code}-*") for code in ("simple", "de")]
        server.files = {
            "README.md": f"---\nconfigs:\n{''.join(cards)}---\n".encode(),
            "de-0.parquet": parquet(text=["eins"]),
            "simple-0.parquet": parquet(text=["one"]),
            "simple-1.parquet": parquet(text=["two"]),
        }
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(config, "HF_ENDPOINT", address)
        monkeypatch.setattr(config, "USE_PARQUET_EXPORT", False)
        monkeypatch.setattr(config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        for settings in (constants, config):
            monkeypatch.setattr(settings, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("time.sleep", lambda seconds: None)
        HfFileSystem.clear_instance_cache()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "texts", "language"),
    [("simplewiki", ["one", "two"], "en"), ("wikipedia:de", ["eins"], "de")],
)
def test_wikipedia_is_pinned_and_declares_its_language(name, texts, language, hub):
    corpus = read_corpus(name)
    assert (corpus.language, corpus.inputs[0]["revision"]) == (language, PINNED)
    assert read(corpus).texts == texts
    assert all(PINNED in ask for ask in hub.asked if "wikipedia" in ask)


@pytest.mark.parametrize("where", ["/api/", "README.md", "simple-1"])
@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_is_asked_again(where, status, hub):
    hub.faults[where] = [status]
    assert read("hf:wikimedia/wikipedia", config="20231101.simple").texts == ["one", "two"]
    assert not hub.faults[where]


def test_an_interrupted_download_fetches_only_what_is_missing(hub):
    hub.faults["simple-1"] = [503] * 200
    with pytest.raises(SourceError, match="Run the command again"):
        read("simplewiki")
    hub.faults.clear()
    hub.asked.clear()
    assert read("simplewiki").texts == ["one", "two"]
    fetched = [ask.rpartition("/")[2] for ask in hub.asked if ask.startswith("GET")]
    assert [name for name in fetched if name.endswith(".parquet")] == ["simple-1.parquet"]


@pytest.mark.parametrize("status", [403, 503])
def test_a_hub_that_keeps_failing_is_not_taken_for_a_wrong_name(status, hub):
    hub.faults["README.md"] = [status] * 200
    with pytest.raises(SourceError, match=rf"cannot be reached .*{status}"):
        read_corpus("simplewiki")


def test_a_short_name_is_followed_to_zstd_shards_whose_other_columns_differ(hub):
    shards = [{"text": "one", "extra": 1}, {"text": "two", "extra": {"a": "b"}, "more": []}]
    hub.dataset = "owner/name"
    hub.files = {
        f"train-{n}.jsonl.zst": pa.compress(json.dumps(shard).encode(), "zstd", asbytes=True)
        for n, shard in enumerate(shards)
    }
    found = read("hf:short")
    assert (found.texts, found.inputs[0]["dataset"]) == (["one", "two"], "owner/name")


def test_a_reply_that_is_too_slow_is_asked_for_again(hub, monkeypatch):
    monkeypatch.setattr("corpus_engine.corpus.hub.TIMEOUT_SECONDS", 0.2)
    hub.pause = 0.6
    assert read("hf:wikimedia/wikipedia", config="20231101.de").texts == ["eins"]
    assert hub.asked[0] == hub.asked[1]


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "jsonl.zst"])
def test_a_limit_fetches_only_the_start_of_a_file(suffix, hub, small_parts):
    chance = random.Random(1)
    texts = [chance.randbytes(2000).hex() for _ in range(5000)]
    lines = "".join(f'{{"text": "{text}"}}\n' for text in texts).encode()
    content = {
        "parquet": parquet(text=texts),
        "jsonl": lines,
        "jsonl.zst": pa.compress(lines, "zstd", asbytes=True),
    }[suffix]
    hub.dataset, hub.files = "owner/name", {f"train-0.{suffix}": content}
    corpus = read_corpus("hf:owner/name", limit=3)
    hub.faults["train-0"] = [503]
    assert read(corpus).texts == texts[:3]
    assert hub.sent < len(content) / 2


def test_a_download_that_fails_under_a_limit_is_never_a_skipped_record(hub):
    corpus = read_corpus("simplewiki", limit=2, skip_bad=True)
    hub.faults["simple-1"] = [503] * 200
    with pytest.raises(SourceError, match="cannot be reached"):
        read(corpus)


def test_an_unknown_data_set_is_named(hub):
    with pytest.raises(InputError, match="hf:no/such is neither a folder nor a data set"):
        read_corpus("hf:no/such")


def test_with_no_network_the_error_says_what_to_do():
    with pytest.raises(SourceError, match=r"cannot be reached .* give their folder"):
        read_corpus("simplewiki")


def test_a_local_data_sets_shards_may_differ_in_other_columns(save, tmp_path):
    save("train-0.parquet", parquet(text=["one"], extra=[1]))
    save("train-1.parquet", parquet(other=[[1]], text=["two"], extra=["x"]))
    assert read(f"hf:{tmp_path}").texts == ["one", "two"]


def test_a_data_sets_own_settings_are_applied(save, tmp_path):
    save("README.md", f"---\nconfigs:\n{CARD.format('a', 'train', 'a.json')}  field: data\n---\n")
    save("a.json", '{"data": [{"text": "one"}, {"text": "two"}]}')
    assert read(f"hf:{tmp_path}").texts == ["one", "two"]
