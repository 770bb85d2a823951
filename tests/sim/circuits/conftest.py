from pathlib import Path

import pytest

REAL = Path(__file__).parents[4] / "shared" / "reference" / "circuits"


@pytest.fixture(params=["Monza", "Norisring", "Suzuka"])
def real_circuit(request):
    if not REAL.is_dir():
        pytest.skip("The real circuits are not part of the project.")
    return REAL / f"{request.param}.csv"
