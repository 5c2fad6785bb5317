"""Lets pytest explain failed assertions in the shared helpers too."""
import pytest

pytest.register_assert_rewrite("support")
