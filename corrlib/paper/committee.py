"""The committee of Bagrow, Berenberg & Bongard (2018), supplement S4."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from corrlib import training
from corrlib.errors import NOT_TRAINED, CorrlibError, as_count
from corrlib.findings.frame import Pairs, as_pairs, index_spellings, join_findings
from corrlib.paper.examples import Examples, PrefixTree, hold_out
from corrlib.paper.network import Recipe, Trained
from corrlib.saving import Saved, make_card, read_folder, write_folder
from corrlib.storage import atomic_path, cache_dir, checksum
from corrlib.text.vectors import credit
from corrlib.text.words import Vocabulary

GPU_BATCH = 2048
"""A GPU would spend most of the supplement's batch of 512 waiting for the next."""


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


def train_member(recipe: Recipe, examples: Examples, suit_device: bool) -> Trained:
    """One task. It touches no file, so its worker may be on another machine."""
    if suit_device:
        size = training.batch_size(cpu=recipe.batch_size, gpu=GPU_BATCH)
        recipe = replace(recipe, batch_size=size)
    member = Trained.fit(recipe, examples, *draw_rows(len(examples.r), recipe.seed), label=None)
    training.import_keras().backend.clear_session()  # or the backend keeps every member's graph
    return member


class PaperCommittee:
    """The paper's committee: small recurrent networks, each trained on a bootstrap replicate.

    Members are independent joblib tasks. Each is saved as it finishes, so a second call of `fit`
    on the same findings resumes. To train on a Dask cluster, call `fit` inside
    ``joblib.parallel_config(backend="dask")``.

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
        Unless ``batch_size`` is fixed, it is the paper's 512 on a processor and 2,048 on a GPU.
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
        self._suit_device = "batch_size" not in settings
        self._members: list[Trained] = []

    def fit(self, train: pd.DataFrame, validation: pd.DataFrame | None = None) -> Self:
        """Train the members that are not saved yet.

        Each member holds out a tenth of its own replicate, so `validation` joins `train`.
        """
        findings = join_findings(train, validation)
        examples = Examples.of(findings, self.vocabulary)
        folder = self.checkpoints / self._fingerprint(findings, examples)
        paths = {each.seed: folder / f"{joblib.hash(repr(each))}.npz" for each in self.recipes}
        members = {seed: member for seed, path in paths.items() if (member := _reopen(path))}
        tasks = [
            joblib.delayed(train_member)(recipe, examples, self._suit_device)
            for recipe in self.recipes
            if recipe.seed not in members
        ]
        workers = joblib.Parallel(self.n_jobs, batch_size=1, return_as="generator_unordered")
        progress = {"total": len(paths), "initial": len(members), "disable": None}
        for member in tqdm(workers(tasks), "Training members", **progress):
            members[member.recipe.seed] = member
            with atomic_path(paths[member.recipe.seed]) as staged:
                staged.write_bytes(member.pack())
        self._members = [members[recipe.seed] for recipe in self.recipes]
        self.card = make_card(type(self), findings, credit=credit(self.vocabulary.source))
        return self

    def _fingerprint(self, findings: pd.DataFrame, examples: Examples) -> str:
        """A digest of the code, the batches and the data that members learn from."""
        code = [*sorted(Path(__file__).parent.glob("*.py")), Path(training.__file__)]
        # The vectors' last digits vary between runs and machines, so their source stands for them.
        words = (self.vocabulary.source, self.vocabulary.punctuation, examples.tree.table.shape[1])
        rows = pd.util.hash_pandas_object(findings[["x1", "x2", "r"]], index=False).to_numpy()
        return joblib.hash(
            ([*map(checksum, code)], self._suit_device, words, rows, examples.studies)
        )

    def members(self) -> Iterator[Trained]:
        """The trained members, each with its ``settings``, ``weights`` and ``history``."""
        if not self._members:
            raise CorrlibError(NOT_TRAINED)
        return iter(self._members)

    def predict_members(self, pairs: Pairs) -> np.ndarray:
        """Each member's prediction, shape (members, pairs). A linear output can pass 1."""
        members, (names, ends) = self.members(), index_spellings(as_pairs(pairs))
        tree = PrefixTree.of(names.tolist(), self.vocabulary)
        bar = tqdm(members, "Asking members", len(self.recipes), leave=False, disable=None)
        return np.array([member.compare(member.encode(tree), ends) for member in bar])

    def predict(self, pairs: Pairs) -> pd.DataFrame:
        """Return x1, x2, the members' mean (r, kept within -1 to 1) and their disagreement.

        The disagreement is their standard deviation. It is no measure of the error of r.
        """
        pairs = as_pairs(pairs)[["x1", "x2"]]
        r = self.predict_members(pairs)
        return pairs.assign(r=r.mean(axis=0).clip(-1, 1), disagreement=r.std(axis=0, ddof=1))

    def save(self, folder: str | Path) -> None:
        """Write the model as a folder that `load_model` opens."""
        files = {f"member-{k}.npz": member.pack() for k, member in enumerate(self.members())}
        files["words.npz"] = self.vocabulary.pack()
        settings = {"members": len(self.recipes)}
        write_folder(folder, Saved(type(self).__name__, settings, files, self.card))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a saved committee."""
        saved = read_folder(folder)
        model = cls(**saved.settings)
        model.vocabulary = Vocabulary.unpack(saved.files["words.npz"])
        places = range(len(model.recipes))
        model._members = [Trained.unpack(saved.files[f"member-{k}.npz"]) for k in places]
        model.recipes = [member.recipe for member in model._members]
        model.card = saved.card
        return model


def _reopen(path: Path) -> Trained | None:
    """A member that an earlier run saved, or None if its file is absent or damaged."""
    try:
        return Trained.unpack(path.read_bytes())
    except (OSError, ValueError, EOFError, KeyError, BadZipFile):
        return None
