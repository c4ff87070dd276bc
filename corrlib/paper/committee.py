"""The committee of Bagrow, Berenberg & Bongard (2018), supplement S4."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib.errors import NOT_TRAINED, CorrlibError, as_count
from corrlib.findings.frame import Pairs, as_pairs, index_spellings, join_findings
from corrlib.paper.recipe import Examples, Recipe, grow_tree, hold_out
from corrlib.paper.trained import Trained
from corrlib.saving.card import read_card, write_card
from corrlib.saving.folder import read_settings, write_folder
from corrlib.storage import atomic_path, cache_dir, checksum
from corrlib.text.vectors import credit
from corrlib.text.words import Vocabulary

# Raise this when a change to training should outdate the members that are already saved.
VERSION = 1


def draw_recipe(seed: int, member: int) -> Recipe:
    """A member's random settings. They do not depend on the size of the committee."""
    rng = np.random.default_rng([seed, member])
    return Recipe(
        seed=int(rng.integers(2**31)),
        lstm_layers=1,
        lstm_units=int(rng.integers(150, 250, endpoint=True)),
        dense_units=int(rng.integers(100, 200, endpoint=True)),
        lstm_dropout=rng.uniform(0.1, 0.2),
        dense_dropout=rng.uniform(0.1, 0.2),
        output="linear",
        batch_size=512,
        patience=3,
    )


def draw_rows(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A bootstrap replicate of `count` rows, split so that no row is on both sides."""
    rng = np.random.default_rng([seed, 2])
    rows = rng.integers(count, size=count)
    while np.ptp(rows) == 0:  # only with a handful of findings: one row cannot be split
        rows = rng.integers(count, size=count)
    return hold_out(rows, rng)


def train_member(recipe: Recipe, examples: Examples) -> Trained:
    """One task. It touches no file, so its worker may be on another machine."""
    import keras

    member = Trained.fit(recipe, examples, *draw_rows(len(examples.r), recipe.seed), progress=False)
    keras.backend.clear_session()  # or the backend keeps every member's graph
    return member


class PaperCommittee:
    """The paper's committee: small recurrent networks, each trained on a bootstrap replicate.

    Members are independent joblib tasks. Each is saved as it finishes, so a second call of `fit`
    on the same findings resumes, and only one member is in memory at a time. To train on a Dask
    cluster, call `fit` inside ``joblib.parallel_config(backend="dask")``.

    Parameters
    ----------
    seed : int
        Draws each member's settings and replicate.
    members : int
        The size of the committee.
    n_jobs : int, optional
        Members to train at once. The default is one, or what ``joblib.parallel_config`` says.
    checkpoints : path, optional
        Where members are kept, about 2 MB each. The default is in the cache folder.
    vectors, punctuation
        As for `PaperNetwork`.
    **settings
        Settings of `PaperNetwork` to fix for all members, such as ``max_epochs`` or ``batching``.
    """

    def __init__(
        self,
        seed: int = 0,
        members: int = 50,
        *,
        n_jobs: int | None = None,
        checkpoints: str | Path | None = None,
        vectors: str | Path = "encoder",
        punctuation: str = "split",
        **settings: Any,
    ) -> None:
        seed, members = as_count(seed, "seed", 0), as_count(members, "members", 2)
        self.recipes = [replace(draw_recipe(seed, k), **settings) for k in range(members)]
        self.vocabulary, self.n_jobs = Vocabulary(vectors, punctuation), n_jobs
        self.checkpoints = Path(checkpoints or cache_dir() / "committees").expanduser().resolve()
        self._files: dict[Path, str] = {}

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame | None = None) -> Self:
        """Train the members that are not saved yet.

        Each member holds out a tenth of its own replicate, so `validation` joins `train`.
        """
        findings = join_findings(train, validation)
        examples = Examples.of(findings, self.vocabulary)
        # What the members learn from. The vectors' last digits vary between runs and machines.
        words = (self.vocabulary.source, self.vocabulary.punctuation, examples.tree.table.shape[1])
        rows = pd.util.hash_pandas_object(findings[["x1", "x2", "r"]], index=False).to_numpy()
        folder = self.checkpoints / joblib.hash((VERSION, words, rows, examples.studies))
        paths = {recipe: folder / f"{joblib.hash(repr(recipe))}.npz" for recipe in self.recipes}
        missing = [recipe for recipe, path in paths.items() if not _is_sound(path)]
        parallel = joblib.Parallel(self.n_jobs, batch_size=1, return_as="generator_unordered")
        finished = parallel(joblib.delayed(train_member)(recipe, examples) for recipe in missing)
        done = len(paths) - len(missing)
        for member in tqdm(finished, "Training members", len(paths), initial=done, disable=None):
            with atomic_path(paths[member.recipe]) as staged:
                member.save(staged)
        self._files = {path: checksum(path) for path in paths.values()}
        self.card = write_card(type(self), findings, credit=credit(self.vocabulary.source))
        return self

    def members(self) -> Iterator[Trained]:
        """Read the members from disk, one at a time."""
        return map(Trained.load, self._paths())

    def predict_members(self, pairs: Pairs) -> np.ndarray:
        """Each member's prediction, shape (members, pairs). A linear output can pass 1."""
        members, (names, ends) = self.members(), index_spellings(as_pairs(pairs))
        tree = grow_tree(names.tolist(), self.vocabulary)
        bar = tqdm(members, "Asking members", len(self._files), leave=False, disable=None)
        networks = (member.network for member in bar)
        return np.array([each.compare_pairs(each.encode_names(tree), ends.T) for each in networks])

    def predict(self, pairs: Pairs) -> pd.DataFrame:
        """Return x1, x2, the members' mean (r, kept within -1 to 1) and their disagreement.

        The disagreement is their standard deviation. It is no measure of the error of r.
        """
        pairs = as_pairs(pairs)[["x1", "x2"]]
        r = self.predict_members(pairs)
        return pairs.assign(r=r.mean(axis=0).clip(-1, 1), disagreement=r.std(axis=0, ddof=1))

    def save(self, folder: str | Path) -> None:
        """Write the model as a folder that `load_model` opens."""
        paths = self._paths()
        with write_folder(
            folder, type(self).__name__, {"members": len(paths)}, self.card
        ) as staged:
            self.vocabulary.save(staged / "words.npz")
            for k, path in enumerate(paths):
                shutil.copyfile(path, staged / f"member-{k}.npz")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a saved committee. Its members stay in the folder until they are asked."""
        folder = Path(folder).resolve()
        model = cls(**read_settings(folder))
        model.vocabulary, model.card = Vocabulary.load(folder / "words.npz"), read_card(folder)
        paths = [folder / f"member-{k}.npz" for k in range(len(model.recipes))]
        model._files = {path: checksum(path) for path in paths}
        model.recipes = [member.recipe for member in model.members()]
        return model

    def _paths(self) -> list[Path]:
        if not self._files:
            raise CorrlibError(NOT_TRAINED)
        for path, expected in self._files.items():
            if not path.is_file() or checksum(path) != expected:
                raise CorrlibError(
                    f"The member {path} is missing or has changed. Fit or load the model again."
                )
        return list(self._files)


def _is_sound(path: Path) -> bool:
    try:
        Trained.load(path)
    except (OSError, ValueError, EOFError, KeyError, BadZipFile):
        return False
    return True
