import pytest
import toy

from preftts.scoring.asr.languages import TRUST_VARIABLE


@pytest.fixture(autouse=True, scope="module")
def _with_random_recognisers():
    """These experiments' released recognisers have random weights, which preflight would refuse."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(TRUST_VARIABLE, "1")
        patch.setitem(toy.ENVIRONMENT, TRUST_VARIABLE, "1")
        yield
