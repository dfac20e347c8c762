"""From a model file to a model."""

import logging
import os

from multicrit.models.model import Model
from multicrit.models.registry import import_tag
from multicrit.models.sections import from_sections
from multicrit.persistence.file import Sections, read_file


def load(path: str | os.PathLike[str]) -> Model:
    """Open a file that `Model.save` wrote. It runs no code from the file."""
    model, outdated = read_file(path, import_tag, _assemble)
    if outdated:
        logging.getLogger("multicrit").warning(
            "%s holds the `auto` of multicrit 0.1, so it is fitted again from its own reviews, settings and seed. "
            "Save it, with save() or `multicrit fit MODEL -o MODEL`, and it will open at once.",
            path,
        )
        model.fitted.method = model.fit_method(model.fitted.table)
    return model


def _assemble(sections: Sections) -> tuple[Model, bool]:
    """The model, and whether its method is still to be fitted."""
    model, outdated = sections["model"], sections["method"] is None and sections["reviews"] is not None
    if not isinstance(model, Model):
        raise TypeError("it holds no model")
    model.fitted = from_sections(sections | {"method": model.method()} if outdated else sections)
    return model, outdated
