"""The sentence encoder, all-MiniLM-L6-v2, as published and as tuned, run on ONNX Runtime."""

import io
import json
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from corrlib.errors import CorrlibError
from corrlib.storage import checksum, unpack_arrays

WIDTH = 384
MAX_TOKENS = 64

_ONNX = ("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")
_WEIGHTS = ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
_PUBLISHED = {  # each file's repository, revision and sha256
    "tokenizer.json": (*_ONNX, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    "onnx/model.onnx": (*_ONNX, "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
    "model.safetensors": (
        *_WEIGHTS,
        "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    ),
}
_REMEMBERED = 100_000
_known: dict[str, np.ndarray] = {}


@dataclass(frozen=True)
class Graph:
    """A network's forward pass in ONNX, which answers without Keras and holds no code."""

    data: bytes

    @classmethod
    def export(cls, network: Any) -> Self:
        """Freeze a functional Keras model, which must not use exact GELU: it exports wrongly."""
        zeros = [
            np.zeros([size or 1 for size in port.shape], port.dtype) for port in network.inputs
        ]
        network(zeros if len(zeros) > 1 else zeros[0])  # Keras exports only a model that has run
        with (
            TemporaryDirectory() as scratch,
            redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            path = Path(scratch, "network.onnx")
            network.export(str(path), format="onnx", verbose=False)
            return cls(path.read_bytes())

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """The network's outputs for its inputs, both in order."""
        names = [port.name for port in self._session.get_inputs()]
        return self._session.run(None, dict(zip(names, inputs, strict=True)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        # Idle threads would otherwise spin, and take the cores from NumPy between two runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(self.data, options, providers=["CPUExecutionProvider"])


class TunedEncoder:
    """The encoder that ``corrlib tune`` made, from the contents of its three files."""

    def __init__(self, tokenizer: bytes, tokens: bytes, graph: bytes) -> None:
        self._tokenizer = _open_tokenizer(tokenizer)
        self._tokens = tokens
        self._graph = Graph(graph)

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        return _tokenize(self._tokenizer, texts)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text: its vector in the atlas, and then its meaning."""
        return _run_by_length(
            self.tokenize(texts), lambda ids: self._graph(embed_tokens(ids, self._table))[0]
        )

    @cached_property
    def _table(self) -> dict[str, np.ndarray]:
        return unpack_arrays(self._tokens)


def embed_tokens(ids: np.ndarray, table: dict[str, np.ndarray]) -> np.ndarray:
    """What the tuned layers take in: each token's stored vector plus that of its position."""
    return table["words"][ids] * table["scales"][ids] + table["positions"][: ids.shape[1]]


def encode(texts: Sequence[str]) -> np.ndarray:
    """Embed texts with the published encoder, as unit vectors of shape (texts, 384).

    The encoder is downloaded on first use (90 MB). No text affects another's vector.
    """
    if len(_known) > _REMEMBERED:
        _known.clear()
    if new := list(dict.fromkeys(text for text in texts if text not in _known)):
        vectors = _run_by_length(tokenize(new), _run_published)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        _known.update(zip(new, vectors, strict=True))
    return np.array([_known[text] for text in texts], np.float32).reshape(len(texts), WIDTH)


def tokenize(texts: Sequence[str]) -> list[list[int]]:
    """The encoder's token ids for each text, with its start and end marks."""
    return _tokenize(_published_tokenizer(), texts)


def fetch(file: str) -> Path:
    """The path of one of the published encoder's files, downloaded if it is absent or damaged."""
    # In a notebook, the hub's progress bar asks for widgets that corrlib does not need.
    warnings.filterwarnings("ignore", "IProgress not found")
    import huggingface_hub as hub

    repository, revision, sha256 = _PUBLISHED[file]
    path = hub.try_to_load_from_cache(repository, file, revision=revision)
    if isinstance(path, str) and checksum(path) == sha256:
        return Path(path)
    try:
        # Offline, this fails at once, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, file, revision=revision), timeout=60)
        path = hub.hf_hub_download(repository, file, revision=revision, force_download=bool(path))
        if checksum(path) != sha256:
            raise OSError("it has the wrong checksum")
    except Exception as error:  # the hub passes on its HTTP library's own errors
        raise CorrlibError(
            f"Could not download the sentence encoder (90 MB, needed once) from "
            f"https://huggingface.co/{repository}. {type(error).__name__}: {error!s:.300}"
        ) from error
    return Path(path)


def _run_by_length(ids: list[list[int]], run: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Run texts in batches of one length, which need no padding."""
    from tqdm import tqdm

    lengths = np.array([len(row) for row in ids])
    outputs = []
    with tqdm(total=len(ids), desc="Encoding names", delay=2, leave=False, disable=None) as bar:
        for length in np.unique(lengths):
            alike = np.flatnonzero(lengths == length)
            for rows in np.array_split(alike, 1 + len(alike) * length // 1024):
                outputs.append(run(np.array([ids[row] for row in rows], np.int64)))
                bar.update(len(rows))
    return np.vstack(outputs)[np.argsort(np.argsort(lengths, kind="stable"))]


def _run_published(ids: np.ndarray) -> np.ndarray:
    mask, segment = np.ones_like(ids), np.zeros_like(ids)
    return _published_graph()(ids, mask, segment)[0].mean(axis=1)


def _tokenize(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    whole = (list(tokenizer.encode(text).ids) for text in texts)
    return [[*ids[:-1][: MAX_TOKENS - 1], ids[-1]] for ids in whole]


def _open_tokenizer(content: bytes) -> Any:
    from tokenizers import Tokenizer

    settings = json.loads(content) | {"padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    # Version 1 of tokenizers needs this step, and the versions that transformers accepts lack it.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


@cache
def _published_tokenizer() -> Any:
    return _open_tokenizer(fetch("tokenizer.json").read_bytes())


@cache
def _published_graph() -> Graph:
    return Graph(fetch("onnx/model.onnx").read_bytes())
