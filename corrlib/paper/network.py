"""The network's settings, its training (supplement S2.2) and its predictions."""

import json
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, get_type_hints

import numpy as np
import pandas as pd

from corrlib import training
from corrlib.errors import NOT_TRAINED, CorrlibError, as_count
from corrlib.findings.frame import Pairs, as_pairs, index_spellings, join_findings
from corrlib.paper.examples import Examples, Level, PrefixTree, hold_out, order_by_study, read_tree
from corrlib.saving import Saved, make_card, read_folder, write_folder
from corrlib.storage import pack_arrays, unpack_arrays
from corrlib.text.vectors import credit
from corrlib.text.words import Vocabulary

AT_ONCE = 1024
"""The names or pairs in one step of validation or prediction. It affects only time and memory."""
REMEMBERED_NAMES = 100_000

# The operations of ``keras.ops`` that a prediction needs, in NumPy.
NUMPY = SimpleNamespace(
    take=np.take,
    split=np.split,
    linear=lambda x: x,
    relu=lambda x: np.maximum(x, 0),
    sigmoid=lambda x: 0.5 * np.tanh(0.5 * x) + 0.5,
    tanh=np.tanh,
)


@dataclass(frozen=True)
class Recipe:
    """How one network is built and trained. The defaults are those of supplement S2."""

    seed: int = 0
    max_epochs: int = 200
    batching: str = "study"
    lstm_layers: int = 2
    lstm_units: int = 300
    dense_units: int = 350
    lstm_dropout: float = 0.15
    dense_dropout: float = 0.15
    output: str = "tanh"
    learning_rate: float = 0.001
    batch_size: int = 1024
    patience: int = 8

    def __post_init__(self) -> None:
        if self.batching not in ("study", "shuffle"):
            raise CorrlibError(f"batching is {self.batching!r}. Use 'study' or 'shuffle'.")
        for name, kind in get_type_hints(Recipe).items():
            if kind is int:  # a NumPy integer becomes a plain one, which JSON can write
                least = 0 if name == "seed" else 1
                object.__setattr__(self, name, as_count(getattr(self, name), name, least))

    def build(self, width: int) -> Any:
        """The untrained Keras model, for word vectors of `width` numbers."""
        training.import_keras()
        from corrlib.paper.layers import Network

        sizes = self.lstm_layers, self.lstm_units, self.dense_units
        return Network(width, self.seed, *sizes, self.lstm_dropout, self.dense_dropout, self.output)

    def order(self, rows: np.ndarray, studies: np.ndarray, epoch: int) -> np.ndarray:
        """The distinct `rows`, in the order in which this epoch trains on them."""
        rows, rng = np.unique(rows), np.random.default_rng([self.seed, 1, epoch])
        if self.batching == "shuffle":
            return rng.permutation(rows)
        return rows[order_by_study(studies[rows], rng)]


@dataclass(frozen=True)
class Trained:
    """A network's recipe, the weights of its best epoch, and its history by epoch."""

    recipe: Recipe
    weights: list[np.ndarray]
    history: pd.DataFrame

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        examples: Examples,
        train: np.ndarray,
        validation: np.ndarray,
        label: str | None = "Training",
    ) -> Self:
        """Minimise the squared error on some rows with Adam, until that on others stops falling."""

        def batches(epoch: int) -> Iterator[training.Batch]:
            order = recipe.order(train, examples.studies, epoch)
            return examples.batches(train, order, recipe.batch_size)

        network = recipe.build(examples.tree.table.shape[1])
        history = training.train(
            network,
            training.import_keras().optimizers.Adam(recipe.learning_rate),
            "mse",
            batches,
            recipe.max_epochs,
            validation=list(examples.batches(validation, np.unique(validation), AT_ONCE)),
            patience=recipe.patience,
            label=label,
        )
        return cls(recipe, network.get_weights(), history)

    @property
    def settings(self) -> dict[str, Any]:
        """The recipe as a dictionary."""
        return asdict(self.recipe)

    @property
    def network(self) -> Any:
        """A Keras model with these weights."""
        network = self.recipe.build(width=len(self.weights[0]))
        network.set_weights(self.weights)
        return network

    def encode(self, tree: PrefixTree) -> np.ndarray:
        """The last LSTM layer's output at the end of each name, shape (names, units)."""
        order = np.lexsort(tree.paths.T[::-1])  # neighbours share their beginnings
        encoded = np.empty((len(order), self.recipe.lstm_units), np.float32)
        for start in range(0, len(order), AT_ONCE):
            names = order[start : start + AT_ONCE]
            inputs = tree.inputs(names)
            levels, states = Level.of(inputs["starts"][0], inputs["parents"]), inputs["vectors"]
            for depth in range(self.recipe.lstm_layers):
                kernel, recurrent_kernel, bias = self.weights[3 * depth : 3 * depth + 3]
                heard = states @ kernel + bias
                heard = heard if depth else heard[inputs["words"]]
                steps = read_tree(NUMPY, heard, recurrent_kernel, levels)
                states = np.concatenate([step.output for step in steps])
            encoded[names] = states[inputs["ends"]]
        return encoded

    def compare(self, encoded: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The predicted r of pairs of rows of `encoded`, given in the shape (2, pairs)."""
        kernel, bias, unit_kernel, unit_bias = self.weights[-4:]
        as_first, as_second = (encoded @ half for half in np.split(kernel, 2))
        as_first += bias
        total = np.empty(pairs.shape[1], np.float32)
        for start in range(0, len(total), AT_ONCE):
            first, second = pairs[:, start : start + AT_ONCE]
            hidden = NUMPY.relu(as_first[first] + as_second[second])
            total[start : start + AT_ONCE] = hidden @ unit_kernel[:, 0] + unit_bias
        name = self.recipe.output or "linear"
        activation = vars(NUMPY).get(name) or training.import_keras().activations.get(name)
        return np.asarray(activation(total), float)

    def pack(self) -> bytes:
        """The network as a NumPy archive, which holds no code."""
        arrays = {f"arr_{place}": weights for place, weights in enumerate(self.weights)}
        history = self.history.to_records()
        return pack_arrays({**arrays, "recipe": json.dumps(self.settings), "history": history})

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        """Open what `pack` gave."""
        saved = unpack_arrays(content)
        recipe = Recipe(**json.loads(saved.pop("recipe").item()))
        history = pd.DataFrame(saved.pop("history")).set_index("epoch")
        return cls(recipe, list(saved.values()), history)


class PaperNetwork:
    """The paper's network: two LSTM layers read each name, and a dense layer compares the two.

    Where the paper leaves a choice open, both names pass through the same LSTM layers, dropout
    acts on each layer's output, both LSTM kernels start He-normal, and the gates are sigmoids.
    As in the paper, swapping x1 and x2 changes the prediction, and there is no interval.

    Parameters
    ----------
    seed : int
        Draws the starting weights, the batches and the dropout.
    max_epochs : int
        Training stops earlier after 8 epochs without a better validation loss.
    vectors : str or path
        "encoder" derives word vectors from the sentence encoder. "numberbatch-17.06" (the
        paper's) and "numberbatch-19.08" are downloaded once. A path names a word2vec text file.
    punctuation : {"split", "delete"}
        Whether "self-efficacy" is two words or one.
    batching : {"study", "shuffle"}
        "shuffle" is the paper's. "study" fills batches with runs of findings from one study,
        which share their variables, so an epoch costs far less.
    **settings
        lstm_layers, lstm_units, dense_units, lstm_dropout, dense_dropout, output (an activation),
        learning_rate, batch_size and patience. The defaults are the paper's.

    Attributes
    ----------
    trained : object
        After `fit`, its ``network`` is the Keras model, and its ``weights`` are that model's.
    encoded : dict
        The LSTM's output for each name in `fit`. It is saved with the model, 1.2 kB a name.
    """

    def __init__(
        self,
        seed: int = 0,
        max_epochs: int = 200,
        *,
        vectors: str | Path = "encoder",
        punctuation: str = "split",
        batching: str = "study",
        **settings: Any,
    ) -> None:
        self.recipe = Recipe(seed, max_epochs, batching, **settings)
        self.vocabulary = Vocabulary(vectors, punctuation)
        self.encoded: dict[str, np.ndarray] = {}
        self._asked: dict[str, np.ndarray] = {}
        self._trained: Trained | None = None

    @property
    def trained(self) -> Trained:
        if self._trained is None:
            raise CorrlibError(NOT_TRAINED)
        return self._trained

    @property
    def history(self) -> pd.DataFrame:
        """Each epoch's loss and val_loss, and the seconds and cpu_seconds since the start."""
        return self.trained.history

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame | None = None) -> Self:
        """Train, and keep the best epoch. Without `validation`, a tenth of `train` serves."""
        findings = join_findings(train, validation)
        examples, rows = Examples.of(findings, self.vocabulary), np.arange(len(findings))
        if len(findings) > len(train):
            fitting, held = rows[: len(train)], rows[len(train) :]
        else:
            fitting, held = hold_out(rows, np.random.default_rng(self.recipe.seed))
        self._trained = Trained.fit(self.recipe, examples, fitting, held)
        names, encoded = index_spellings(findings)[0].tolist(), self._trained.encode(examples.tree)
        self.encoded, self._asked = dict(zip(names, encoded, strict=True)), {}
        self.card = make_card(type(self), findings, credit=credit(self.vocabulary.source))
        return self

    def predict(self, pairs: Pairs) -> pd.DataFrame:
        """Return x1, x2 and the predicted r, one row for each pair."""
        trained, pairs = self.trained, as_pairs(pairs)[["x1", "x2"]]
        names, ends = index_spellings(pairs)
        return pairs.assign(r=trained.compare(self._encode(names.tolist()), ends))

    def _encode(self, names: list[str]) -> np.ndarray:
        # Reading names is nine tenths of a prediction's work, so each is read only once.
        if len(self._asked) > REMEMBERED_NAMES:
            self._asked = {}
        known = ChainMap(self.encoded, self._asked)
        if new := [name for name in names if name not in known]:
            rows = self.trained.encode(PrefixTree.of(new, self.vocabulary))
            known.maps[1].update(zip(new, rows, strict=True))
        return np.array([known[name] for name in names]).reshape(-1, self.recipe.lstm_units)

    def save(self, folder: str | Path) -> None:
        """Write the model as a folder that `load_model` opens."""
        names = json.dumps(list(self.encoded)).encode()
        files = {
            "network.npz": self.trained.pack(),
            "words.npz": self.vocabulary.pack(),
            "names.npz": pack_arrays({"names": names, "rows": list(self.encoded.values())}),
        }
        write_folder(folder, Saved(type(self).__name__, self.trained.settings, files, self.card))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a saved network."""
        saved = read_folder(folder)
        model = cls(**saved.settings)
        model.vocabulary = Vocabulary.unpack(saved.files["words.npz"])
        model._trained = Trained.unpack(saved.files["network.npz"])
        model.card = saved.card
        if "names.npz" in saved.files:  # a folder in format 1 lacks it
            read = unpack_arrays(saved.files["names.npz"])
            model.encoded = dict(zip(json.loads(read["names"].item()), read["rows"], strict=True))
        return model
