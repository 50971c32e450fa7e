import pytest

pytest.register_assert_rewrite("Testing.released.stored")
