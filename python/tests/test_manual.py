"""The Python examples of the README, the manual and the docstrings."""

import doctest
import re

import halfway
import pytest
from halfway import _arrays, _commands


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_a_page_s_examples_print_what_it_shows(page, root):
    pytest.importorskip("ml_dtypes")
    blocks = re.findall(r"```pycon\n(.*?)```", (root / page).read_text(), re.DOTALL)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert attempted and not failed


@pytest.mark.parametrize("module", [halfway, _arrays, _commands])
def test_the_docstrings_examples_do(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
