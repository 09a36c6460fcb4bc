"""Text and code come out of replies as real models write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from graphtutor.models.replies import reply_code, reply_text

CODE = "def test_one():\n    assert 1"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<think>\nHm, 5?\n</think>\n\n172 cm", "172 cm"),
        ("Hm, 5?</think>172 cm", "172 cm"),
        ("172 cm\n<thinking>Or 5?</thinking>", "172 cm"),
        ("<think>Hm, it never ends", ""),
        ("Models write <think> and </think> tags.", "Models write <think> and </think> tags."),
        ([{"type": "reasoning", "reasoning": "5?"}, {"type": "text", "text": "172"}, " cm"], "172 cm"),
    ],
)
def test_text(content, text):
    assert reply_text(AIMessage(content)) == text


@pytest.mark.parametrize(
    "content",
    [
        CODE,
        f"Here it is:\n```python\n{CODE}\n```\nRun it:\n```bash\npytest\n```\nGives:\n```\n1 passed\n```",
        f"```\n{CODE}\n```",
        f"```Python title=x\r\n{CODE}\r\n```\r\n",
        f"~~~py\n{CODE}\n~~~",
        f"```python\n{CODE}",
        f"```python\n{CODE}```",
        f"Here it is: ```python\n{CODE}\n```\nThat is all.",
        f"<think>```python\nwrong\n```</think>```python\n{CODE}\n```",
        "1. Write:\n   ```python\n   def test_one():\n       assert 1\n   ```",
    ],
)
def test_code(content):
    assert reply_code(AIMessage(content)) == CODE


def test_blocks_are_joined_and_shell_is_not_code():
    assert reply_code(AIMessage("```python\na = 1\n```\nand\n```python\nb = 2\n```")) == "a = 1\n\n\nb = 2"
    assert reply_code(AIMessage("```sh\npip install x\n```")) == ""


@given(
    st.lists(st.sampled_from(["```", "\n", "<think>", "</think>", "python", " ", "x", "~~~"])).map("".join)
)
def test_any_string_in_fenced_code_survives(text):
    code = f"x = {text!r}\ny = 1"
    assert reply_code(AIMessage(f"Here:\n```python\n{code}\n```\nDone.")) == code
