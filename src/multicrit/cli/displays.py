"""Writing an explanation or a scorecard."""

import json
import shutil
import textwrap

from multicrit.cli.common import notice, printable
from multicrit.cli.output import Output
lazy from multicrit.explaining.explanation import Explanation
lazy from multicrit.explaining.scorecard import Scorecard


def for_terminal(shown: Explanation | Scorecard) -> str:
    """Sentences are wrapped, and tables are not."""
    width = shutil.get_terminal_size().columns
    return "\n".join(
        textwrap.fill(line, width, subsequent_indent="  ") if line.startswith("- ") else line
        for line in map(printable, shown.lines())
    )


def write_display(output: Output, shown: Explanation | Scorecard, sentences: list[str]) -> None:
    """Whole as text or JSON. Other formats hold the criteria's rows, and the sentences go to standard error."""
    if output.kind == "table":
        output.write_text(for_terminal(shown))
    elif output.kind == "json":
        output.write_text(json.dumps(shown.to_dict()))
    else:
        output.write(shown.criteria)
        notice("\n".join(map(printable, [shown.headline, *sentences])))
