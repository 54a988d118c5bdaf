import pytest

from preftts.common.errors import InputError
from preftts.pipeline.graph.digests import FileDigests
from preftts.pipeline.graph.weight_ids import WeightIds
from preftts.pipeline.store.artifacts import Store
from preftts.scoring.registry import RECOGNISERS, load_recogniser

WHISPER = "whisper:openai/whisper-tiny"


def identify(results, name=WHISPER):
    ids = WeightIds(Store(results), FileDigests(results / "digests.json"))
    found = ids.identify(name, RECOGNISERS)
    ids.save()
    return found.identity, found.name


def test_a_hub_name_is_pinned_to_a_revision_that_loads(tmp_path):
    identity, loadable = identify(tmp_path)
    name, revision = identity.split("@")
    assert (name, len(revision), loadable) == (WHISPER, 40, identity)
    assert load_recogniser(loadable, "cpu").model.config.d_model == 384
    lock = tmp_path / "models.lock"
    lock.write_text(lock.read_text().replace(revision, "0" * 40))
    assert identify(tmp_path)[0] == f"{WHISPER}@{'0' * 40}"


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(InputError, match=r"models/asr/v2 is no file or folder here"):
        identify(tmp_path, "ctc:models/asr/v2")
