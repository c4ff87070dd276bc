"""The recurrent network of Bagrow, Berenberg & Bongard (2018), supplement S2."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from corrlib.errors import NOT_TRAINED, CorrlibError
from corrlib.findings.frame import Pairs, as_pairs, index_spellings, join_findings
from corrlib.paper.recipe import Examples, Recipe, grow_tree, hold_out
from corrlib.paper.trained import Trained
from corrlib.saving.card import read_card, write_card
from corrlib.saving.folder import read_settings, write_folder
from corrlib.text.vectors import credit
from corrlib.text.words import Vocabulary

REMEMBERED_NAMES = 100_000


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
        The LSTM's output for the names met lately, in `fit` or `predict`. It is not saved.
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
        self.encoded = {}
        self._encode(index_spellings(findings)[0].tolist())
        self.card = write_card(type(self), findings, credit=credit(self.vocabulary.source))
        return self

    def predict(self, pairs: Pairs) -> pd.DataFrame:
        """Return x1, x2 and the predicted r, one row for each pair."""
        trained, pairs = self.trained, as_pairs(pairs)[["x1", "x2"]]
        names, ends = index_spellings(pairs)
        return pairs.assign(r=trained.network.compare_pairs(self._encode(names.tolist()), ends.T))

    def _encode(self, names: list[str]) -> np.ndarray:
        # Reading names is nine tenths of a prediction's work, so each is read only once.
        encoded = self.encoded if len(self.encoded) < REMEMBERED_NAMES else {}
        if new := [name for name in names if name not in encoded]:
            rows = self.trained.network.encode_names(grow_tree(new, self.vocabulary))
            encoded.update(zip(new, rows, strict=True))
        self.encoded = encoded
        return np.array([encoded[name] for name in names])

    def save(self, folder: str | Path) -> None:
        """Write the model as a folder that `load_model` opens."""
        trained = self.trained
        with write_folder(folder, type(self).__name__, trained.settings, self.card) as staged:
            trained.save(staged / "network.npz")
            self.vocabulary.save(staged / "words.npz")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a saved network."""
        folder = Path(folder)
        model = cls(**read_settings(folder))
        model.vocabulary, model.card = Vocabulary.load(folder / "words.npz"), read_card(folder)
        model._trained = Trained.load(folder / "network.npz")
        return model
