"""The pretrained sentence encoder, all-MiniLM-L6-v2, run on ONNX Runtime."""

import os
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import onnxruntime
from tqdm import tqdm

from corrlib.errors import CorrlibError
from corrlib.storage import checksum

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WIDTH = 384
MAX_TOKENS = 64

_REMEMBERED = 100_000
_known: dict[str, np.ndarray] = {}
_SHA256 = {
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
}


def encode(texts: Sequence[str]) -> np.ndarray:
    """Embed texts as unit vectors, shape (texts, 384). No text affects another's vector."""
    if len(_known) > _REMEMBERED:
        _known.clear()
    new = list(dict.fromkeys(text for text in texts if text not in _known))
    _known.update(zip(new, _run(new), strict=True))
    return np.array([_known[text] for text in texts], np.float32).reshape(len(texts), WIDTH)


def _run(texts: Sequence[str]) -> np.ndarray:
    ids = tokenize(texts)
    lengths = np.array([len(row) for row in ids])
    vectors = np.empty((len(ids), WIDTH), np.float32)
    with tqdm(total=len(ids), desc="Encoding names", delay=2, leave=False, disable=None) as bar:
        for length in np.unique(lengths):  # texts of one length need no padding
            alike = np.flatnonzero(lengths == length)
            for rows in np.array_split(alike, 1 + len(alike) * length // 1024):
                batch = np.array([ids[row] for row in rows], np.int64)
                feed = {"attention_mask": np.ones_like(batch), "token_type_ids": 0 * batch}
                vectors[rows] = _session().run(None, {"input_ids": batch, **feed})[0].mean(axis=1)
                bar.update(len(rows))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def compress(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors at a quarter of the size, for storing. `expand` turns them back."""
    return np.rint(127 * vectors / abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)


def expand(stored: np.ndarray) -> np.ndarray:
    """The unit vectors that `compress` was given, to a cosine of about 0.9999."""
    vectors = stored.astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def tokenize(texts: Sequence[str]) -> list[list[int]]:
    """The encoder's token ids for each text, with its start and end marks."""
    tokenizer = _tokenizer()
    return [list(tokenizer.encode(text).ids) for text in texts]


def fetch(file: str) -> str:
    """The path of one of the encoder's files, downloaded if it is absent or damaged."""
    # In a notebook, the hub's progress bar asks for widgets that corrlib does not need.
    warnings.filterwarnings("ignore", "IProgress not found")
    import huggingface_hub as hub

    path = hub.try_to_load_from_cache(REPOSITORY, file, revision=REVISION)
    if isinstance(path, str) and checksum(path) == _SHA256[file]:
        return path
    try:
        # Offline, this fails at once, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(REPOSITORY, file, revision=REVISION), timeout=60)
        path = hub.hf_hub_download(REPOSITORY, file, revision=REVISION, force_download=bool(path))
        if checksum(path) != _SHA256[file]:
            raise OSError("wrong checksum")
    except Exception as error:  # the hub passes on its HTTP library's own errors
        raise CorrlibError(
            f"Could not download the sentence encoder, https://huggingface.co/{REPOSITORY} "
            f"({type(error).__name__}). It is needed once (90 MB): check the network, and that "
            "the Hugging Face cache (HF_HOME) is writable and has room."
        ) from error
    return path


@cache
def _tokenizer() -> Any:
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
    return tokenizer.compile()


@cache
def _session() -> onnxruntime.InferenceSession:
    return open_session(fetch("onnx/model.onnx"))


def open_session(graph: str | bytes) -> onnxruntime.InferenceSession:
    """Open an ONNX graph on the CPU, with as many threads as ``OMP_NUM_THREADS`` allows."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
    # Idle threads would otherwise spin, and take the cores from NumPy between two runs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
