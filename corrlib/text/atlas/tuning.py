"""``corrlib tune``: teach the atlas to the sentence encoder, and pack both for a model's folder."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from corrlib import training
from corrlib.findings.frame import name_key
from corrlib.storage import atomic_path, pack_arrays
from corrlib.text import encoder
from corrlib.text.atlas import Atlas
from corrlib.text.atlas.descriptions import Entry, Landmarks, read_entries, read_general, read_lines
from corrlib.text.atlas.names import is_bare_label, spelling_key, split_occasion, tidy

EPOCHS = 7
RATE = 3e-4
MEANING_SIZE = 128
MEANING_WEIGHT = 0.3
"""The weight in the loss of keeping a name's meaning, beside 1 for finding its vector."""
LAYERS, HEADS = 6, 12
# A listed name that a pattern reads to within this cosine is left to the pattern.
_AGREES = 0.85
# A name from the corpus with a shorter vector than this was too cryptic to describe.
_CRYPTIC = 0.35


def tune(checkpoints: Path, epochs: int = EPOCHS, entries: list[Entry] | None = None) -> Atlas:
    """Tune the encoder on the atlas's text files, or on `entries`, and return both as one `Atlas`.

    The weights are kept in `checkpoints` after each epoch, and a later call goes on from there.
    Once all epochs are done, a call only packs the text files again.
    """
    training.import_keras()
    from safetensors.numpy import load_file

    landmarks = Landmarks.read()
    general = entries or read_general(landmarks)
    entries = entries or general + read_entries("corpus.txt", landmarks, synonyms=False)
    lines, general_count = _distinct(entries), len(_distinct(general))
    meanings = _meanings([line.names[0] for line in lines], checkpoints / "directions.npy")
    published = load_file(encoder.fetch("model.safetensors"))
    table = _token_table(published)

    vectors = landmarks.to_vectors(np.array([line.weights for line in lines]))
    taught = [
        (name, row)
        for row, line in enumerate(lines)
        if not held_out(line.names[0])
        for name in line.names
    ]
    targets = np.hstack([vectors, MEANING_WEIGHT**0.5 * meanings])[[row for _, row in taught]]
    network = _build(published, targets.shape[1])
    ids = encoder.tokenize([name for name, _ in taught])
    _train(network, ids, targets, table, epochs, checkpoints)

    cryptic = np.linalg.norm(vectors, axis=1) < _CRYPTIC
    familiarity = np.where(np.arange(len(lines)) < general_count, 1, np.where(cryptic, 0.4, 0.9))
    familiarity[[is_bare_label(line.names[0]) for line in lines]] = 0
    places = {
        "correlations": landmarks.correlations,
        "weights": np.rint([100 * line.weights for line in lines]).astype(np.int8),
        "meanings": _to_bytes(meanings, axis=1)[0],
        "familiarity": familiarity.astype(np.float32),
    }
    files = {
        "names.json": json.dumps(_index(lines, general_count, landmarks)).encode(),
        "places.npz": pack_arrays(places),
        "tokenizer.json": encoder.fetch("tokenizer.json").read_bytes(),
        "tokens.npz": pack_arrays(table),
        "encoder.onnx": _shrink(encoder.Graph.export(network).data),
    }
    return Atlas(files | {"names.json": _leave_to_patterns(Atlas(files))})


def held_out(usual_name: str) -> bool:
    """Whether a line is among the one in fifty that the encoder never sees, and is tested on."""
    return crc32(usual_name.encode()) % 50 == 0


def _distinct(entries: Sequence[Entry]) -> list[Entry]:
    """The entries with tidy names, each name on the first line that has it."""
    seen: set[str] = set()
    lines = []
    for entry in entries:
        names = {_key(name): tidy(name_key(name)) for name in entry.names[::-1]}
        if new := [name for key, name in reversed(names.items()) if key not in seen]:
            lines.append(entry._replace(names=new))
        seen.update(names)
    return lines


def _key(name: str) -> str:
    return spelling_key(tidy(name_key(name)))


def _meanings(texts: Sequence[str], kept: Path) -> np.ndarray:
    """The published encoder's vectors, cut down to main directions that are `kept` once found."""
    whole = encoder.encode(texts)
    if not kept.exists():
        with atomic_path(kept) as staged:
            np.save(staged, np.linalg.eigh(whole.T @ whole)[1][:, -MEANING_SIZE:])
    reduced = whole @ np.load(kept)
    return reduced / np.linalg.norm(reduced, axis=1, keepdims=True)


def _token_table(published: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The vectors of tokens and positions, which tuning leaves as they are."""
    words, scales = _to_bytes(published["embeddings.word_embeddings.weight"], axis=1)
    positions = published["embeddings.position_embeddings.weight"][: encoder.MAX_TOKENS]
    segment = published["embeddings.token_type_embeddings.weight"][0]
    return {"words": words, "scales": scales, "positions": positions + segment}


def _build(published: dict[str, np.ndarray], outputs: int) -> Any:
    """The encoder's six layers with their published weights, and a new linear layer on top."""
    keras = training.import_keras()
    layers, ops = keras.layers, keras.ops

    def load(layer: Any, name: str, x: Any) -> Any:
        y = layer(x)
        layer.set_weights([published[f"{name}.weight"].T, published[f"{name}.bias"]])
        return y

    def dense(name: str, x: Any) -> Any:
        return load(layers.Dense(len(published[f"{name}.bias"])), name, x)

    def normalise(name: str, x: Any) -> Any:
        return load(layers.LayerNormalization(epsilon=1e-6), f"{name}.LayerNorm", x)

    def attend(name: str, x: Any) -> Any:
        size = encoder.WIDTH // HEADS
        query, key, value = (
            layers.Permute((2, 1, 3))(layers.Reshape((-1, HEADS, size))(dense(f"{name}.{part}", x)))
            for part in ("query", "key", "value")
        )
        shares = ops.softmax(ops.matmul(query, layers.Permute((1, 3, 2))(key)) / size**0.5)
        heard = layers.Permute((2, 1, 3))(ops.matmul(shares, value))
        return layers.Reshape((-1, encoder.WIDTH))(heard)

    tokens = keras.Input((None, encoder.WIDTH))
    x = normalise("embeddings", tokens)
    for layer in (f"encoder.layer.{depth}" for depth in range(LAYERS)):
        heard = dense(f"{layer}.attention.output.dense", attend(f"{layer}.attention.self", x))
        x = normalise(f"{layer}.attention.output", x + heard)
        hidden = ops.gelu(dense(f"{layer}.intermediate.dense", x), approximate=True)
        x = normalise(f"{layer}.output", x + dense(f"{layer}.output.dense", hidden))
    top = layers.Dense(outputs, kernel_initializer="zeros")
    return keras.Model(tokens, top(ops.mean(x, axis=1)))


def _train(
    network: Any,
    ids: list[list[int]],
    targets: np.ndarray,
    table: dict[str, np.ndarray],
    epochs: int,
    checkpoints: Path,
) -> None:
    keras = training.import_keras()
    size = training.batch_size(cpu=128, gpu=256)
    steps = epochs * len(list(_batches(ids, size, seed=0)))
    warm = 1 + steps // 25
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=RATE, warmup_steps=warm)

    def batches(epoch: int) -> Iterator[training.Batch]:
        for rows in _batches(ids, size, seed=epoch):
            tokens = encoder.embed_tokens(np.array([ids[row] for row in rows]), table)
            # The loss is a name's summed squared error, and a name counts no more in a small batch.
            yield tokens, targets[rows], np.full(len(rows), targets.shape[1] * len(rows) / size)

    optimizer = keras.optimizers.AdamW(rate, weight_decay=0.05)
    training.train(
        network,
        optimizer,
        "mse",
        batches,
        epochs,
        checkpoints=checkpoints,
        label="Tuning",
        steps=steps,
    )


def _batches(ids: list[list[int]], size: int, seed: int) -> Iterator[np.ndarray]:
    """Shuffled batches of names with equally many tokens, which need no padding."""
    rng = np.random.default_rng(seed)
    lengths = np.array([len(row) for row in ids])
    batches = []
    for length in np.unique(lengths):
        alike = rng.permutation(np.flatnonzero(lengths == length))
        batches += np.array_split(alike, -(-len(alike) // size))
    return (batches[place] for place in rng.permutation(len(batches)))


def _index(lines: list[Entry], general: int, landmarks: Landmarks) -> dict[str, Any]:
    """All that reading a name depends on, ready for quick look-ups."""
    rows = {_key(name): row for row, line in enumerate(lines) for name in line.names}
    poles = [line.split(" | ") for line in read_lines("opposites.txt")]
    counts = Counter(
        word for line in lines[:general] for word in re.findall(r"[a-z]{2,}", " ".join(line.names))
    )
    words: dict[str, str] = {}
    for word, _ in counts.most_common():
        words[word[0]] = f"{words.get(word[0], '')} {word}"
    others = read_lines("other_constructs.txt")
    return {
        "landmarks": landmarks.meanings,
        "lines": ["|".join(line.names) for line in lines],
        "general": general,
        "rows": rows,
        "opposites": {
            _key(name): rows[_key(pole)]
            for pole, *names in poles
            for name in names
            if _key(pole) in rows
        },
        "best_known": [line.names[0] for line in lines if line.stars == 2],
        "constructs": [line.names[0] for line in lines if line.stars == 1] + others,
        "abbreviations": dict(line.split(" | ") for line in read_lines("abbreviations.txt")),
        "negations": dict(line.split(" | ")[::-1] for line in read_lines("negations.txt")),
        "fixed": read_lines("fixed_phrases.txt"),
        "words": words,
    }


def _leave_to_patterns(atlas: Atlas) -> bytes:
    """The index, with each name that a pattern reads correctly filed under its plain form.

    "Low self-esteem" is then exactly the reverse of "self-esteem", and is reported as that.
    """
    index = json.loads(atlas.files["names.json"])
    rows, lines = index["rows"], index["lines"]
    usual = [line.partition("|")[0] for line in lines]
    vectors = atlas.place_texts(usual).vector
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    moved: dict[int, tuple[int, int]] = {}
    for row, name in enumerate(usual):
        text, sign = atlas.reader.read_by_pattern(name)
        stem, occasion = split_occasion(text)
        plain = rows.get(spelling_key(stem), row)
        if plain != row and plain not in moved and sign * vectors[row] @ vectors[plain] > _AGREES:
            moved[row] = (plain, 0 if occasion else sign)
    for key, row in list(rows.items()):
        if row in moved and moved[row][0] not in moved:
            plain, sign = moved[row]
            del rows[key]
            if sign:
                index["rows" if sign > 0 else "opposites"][key] = plain
    return json.dumps(index, separators=(",", ":")).encode()


def _shrink(graph: bytes) -> bytes:
    """The graph with its large weights stored in one byte each. It still computes in floats."""
    import onnx

    model = onnx.load_from_string(graph)
    for weights in list(model.graph.initializer):
        values, name = onnx.numpy_helper.to_array(weights), weights.name
        if values.ndim == 2 and values.size >= encoder.WIDTH**2:
            stored, scales = _to_bytes(values, axis=0)
            model.graph.initializer.remove(weights)
            model.graph.initializer.append(onnx.numpy_helper.from_array(stored, f"{name}/bytes"))
            model.graph.initializer.append(onnx.numpy_helper.from_array(scales, f"{name}/scales"))
            scale = onnx.helper.make_node("Mul", [f"{name}/floats", f"{name}/scales"], [name])
            cast = onnx.helper.make_node(
                "Cast", [f"{name}/bytes"], [f"{name}/floats"], to=onnx.TensorProto.FLOAT
            )
            model.graph.node.insert(0, scale)
            model.graph.node.insert(0, cast)
    return model.SerializeToString()


def _to_bytes(values: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers from -127 to 127, and the scales that turn them back into `values`."""
    scales = (abs(values).max(axis=axis, keepdims=True) / 127 + 1e-12).astype(np.float32)
    return np.rint(values / scales).astype(np.int8), scales
