"""The examples in the docs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def example(page, heading, language="python"):
    """The first block of code below a heading."""
    below = (ROOT / page).read_text("utf-8").partition(f"# {heading}\n")[2]
    return re.search(rf"(?s)```{language}\n(.*?)```", below)[1]
