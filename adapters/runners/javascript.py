"""What the JavaScript runners have in common."""

import re


def error_line(output: str) -> str:
    """The error's type and message: from the first line that names an error, up to the stack."""
    start = re.search(r"^ *(\w*(Error|Exception)\b|Cannot find )", output, re.MULTILINE)
    return re.split(r"\n +at ", output[start.start() if start else 0 :], maxsplit=1)[0].strip()
