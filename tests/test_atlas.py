"""The atlas's text files, and the tuning that packs them."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import corrlib
from corrlib.findings.frame import name_key
from corrlib.text.atlas import Landmarks, load_atlas, split_occasion, tuning
from corrlib.text.atlas.descriptions import read_entries, read_general


@pytest.fixture(scope="module")
def landmarks():
    return Landmarks.read()


@pytest.fixture(scope="module")
def general(landmarks):
    return read_general(landmarks)  # which refuses a malformed line


def test_the_landmarks_make_a_valid_matrix(landmarks):
    assert np.linalg.eigvalsh(landmarks.correlations)[0] > 0.01


def test_a_dot_product_is_the_implied_correlation(landmarks):
    a, b = landmarks.parse("anxiety 50 depression 20"), landmarks.parse("depression -60")
    # The file gives 0.64 for anxiety with depression.
    assert landmarks.to_vectors(a) @ landmarks.to_vectors(b) == pytest.approx(-0.312, abs=1e-5)


def test_every_name_is_on_one_line(general):
    counts = Counter(name for entry in general for name in entry.names)
    assert counts.most_common(1)[0][1] == 1
    assert len(counts) >= 50_000


def test_the_shipped_model_was_packed_from_these_files(general, landmarks):
    atlas, sample = load_atlas(), general[::20]
    sample = [entry for entry in sample if not split_occasion(entry.names[0])[1]]
    assert np.array_equal(atlas.landmarks.correlations, landmarks.correlations)
    placed = atlas.place([entry.names[0] for entry in sample])
    written = landmarks.to_vectors(np.array([entry.weights for entry in sample]))
    assert placed.listed.all()
    # The others are filed under their plain forms, as "low trust" is under "trust".
    own = placed.text == [entry.names[0] for entry in sample]
    assert own.mean() > 0.9
    assert placed.vector[own] == pytest.approx(written[own], abs=1e-5)


def test_names_that_only_held_out_papers_use_are_undescribed(metabus, general, landmarks):
    train, *held_out = (
        set(map(name_key, pd.concat([part.x1, part.x2]))) for part in corrlib.split(metabus)
    )
    entries = general + read_entries("corpus.txt", landmarks, synonyms=False)
    described = {name for entry in entries for name in entry.names}
    assert not described & (set.union(*held_out) - train)


def test_no_description_guesses_at_a_difference_between_groups(general, landmarks):
    columns = [landmarks.names.index(group) for group in ("female", "minority")]
    weights = abs(np.array([entry.weights for entry in general])[:, columns])
    assert not ((weights > 0) & (weights < 0.4)).any()


def test_tuning_learns_from_the_published_encoder(general, tmp_path):
    entries = [entry._replace(names=entry.names[:1]) for entry in general if entry.stars == 2]
    entries = [entry for entry in entries if entry.names[0].isalpha()][:40]
    atlas = tuning.tune(tmp_path, epochs=3, entries=entries)
    assert list(tmp_path.glob("*.h5")), "nothing was kept to resume from"
    asked = [f"{entry.names[0]} nowadays" for entry in entries]
    estimated, listed = atlas.place(asked), atlas.place([entry.names[0] for entry in entries])
    assert not estimated.listed.any()
    closest = (estimated.meaning @ listed.meaning.T).argmax(axis=1)
    assert (closest == np.arange(len(entries))).mean() > 0.3
