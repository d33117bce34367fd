"""How a graph was read, so that its next dump is read the same way."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kgvet.formats.opening import NotUtf8Error, extension, require_utf8
from kgvet.formats.sources import Opened, own_header
from kgvet.settings import ReadSettings


@dataclass
class Recipe:
    """The settings that were given, and the kinds of source that two of them were given for."""

    settings: dict[str, Any] = field(default_factory=dict)
    extensions: list[str] = field(default_factory=list)
    """The extensions of the files that `format` was given for."""
    headers: list[list[str] | None] = field(default_factory=list)
    """The `own_header` of each table that `columns` was given for."""

    def updated(self, given: Mapping[str, object]) -> Recipe:
        return Recipe(
            self.settings | dict(given),
            [] if "format" in given else list(self.extensions),
            [] if "columns" in given else list(self.headers),
        )

    def settings_for(self, source: Opened, given: Mapping[str, object]) -> ReadSettings:
        """What is `given` holds for every source, and the recipe notes that source's kind.

        An earlier format is not forced on another kind of file, nor earlier columns on a table
        that names its own in other words, nor an earlier encoding on a file in UTF-8.
        """
        settings = ReadSettings.of(self.settings)
        if settings.format and isinstance(source, Path):
            if "format" in given:
                self.extensions.append(extension(source))
            elif extension(source) not in self.extensions:
                settings = replace(settings, format=None)
        if settings.encoding and "encoding" not in given and isinstance(source, Path):
            with suppress(NotUtf8Error):
                require_utf8(source)
                settings = replace(settings, encoding=None)
        if settings.columns:
            header = own_header(source, settings)
            if "columns" in given:
                self.headers.append(header)
            elif header and header not in self.headers:
                settings = replace(settings, columns=())
        return settings
