"""Get the answer, or the code, out of a reply as real models write it."""

import re
import textwrap

from langchain_core.messages import BaseMessage

# Some servers drop the opening tag, and a reply that was cut short lacks the closing one.
REASONING = re.compile(
    r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)"
    r"|\A(?:(?!<think>|```).)*?</think>"
    r"|^[ \t]*<(think|thinking|reasoning)>.*?</\2>",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
FENCE = re.compile(
    r"^(?P<indent>[ \t]*)(?:[^`\n]*: )?(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[\w+-]*)[^\n`]*\n"
    r"(?P<code>.*?)(?:^(?P=indent) {0,3}(?P=fence)[`~]*[ \t]*$|(?P=fence)\s*\Z|\Z)",
    re.DOTALL | re.MULTILINE,
)


def reply_text(message: BaseMessage) -> str:
    """The reply's text, whether its content is a string or a list, without the model's reasoning."""
    return REASONING.sub("", message.text).strip()


def reply_code(message: BaseMessage) -> str:
    """The reply's Python blocks, joined; else its unlabelled blocks; else, with no fence, the whole reply."""
    text = reply_text(message).replace("\r\n", "\n")
    blocks = [(found["language"].lower(), found["code"]) for found in FENCE.finditer(text)]
    if not blocks:
        return text
    python = [code for language, code in blocks if language in ("python", "python3", "py")]
    unlabelled = [code for language, code in blocks if not language]
    return "\n\n\n".join(textwrap.dedent(code).strip() for code in python or unlabelled)
