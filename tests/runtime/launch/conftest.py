import pytest

from tests.runtime.launch.bed import Bed


@pytest.fixture
def bed(tmp_path):
    bed = Bed(tmp_path)
    yield bed
    bed.close()
