import os

import pytest
import torch

from preftts.common.errors import InputError
from preftts.common.weights import read_state


def save_as_before_torch_1_6(value, path):
    torch.save(value, path, _use_new_zipfile_serialization=False)
    return path


def test_an_old_checkpoint_gives_the_tensors_that_were_saved(tmp_path):
    whole = torch.randn(4, 6)
    state = {
        "whole": whole,
        "view": whole[1:, ::2].T,
        "parameter": torch.nn.Parameter(torch.randn(3).half()),
        "count": torch.tensor(7),
        "none": torch.zeros(0),
    }
    found = read_state(save_as_before_torch_1_6({"step": 3, "model_state": state}, tmp_path / "a"))
    torch.testing.assert_close(found, state, rtol=0, atol=0)


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("save", [torch.save, save_as_before_torch_1_6])
def test_no_code_in_a_checkpoint_runs(tmp_path, save):
    save({"weight": MakesAFolder(tmp_path / "made")}, tmp_path / "a.pt")
    with pytest.raises(InputError, match=r"a\.pt cannot be read as weights"):
        read_state(tmp_path / "a.pt")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("save", [torch.save, save_as_before_torch_1_6])
@pytest.mark.parametrize("kept", [0, 40, -4])
def test_a_checkpoint_that_is_cut_short_is_refused(tmp_path, save, kept):
    save({"weight": torch.ones(50)}, path := tmp_path / "a.pt")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"a\.pt cannot be read as weights"):
        read_state(path)
