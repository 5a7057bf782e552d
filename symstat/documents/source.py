"""A document's text after macros and includes, with the location of each character."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from symstat.documents.files import DocumentText


class Location(NamedTuple):
    file: str
    line: int
    column: int
    text: str  # the whole line


@dataclass
class Source:
    """`origins[k]` is the offset of `text[k]` in the concatenation of all registered files."""

    text: str = ""
    origins: list[int] = field(default_factory=list)
    _files: list[tuple[range, DocumentText]] = field(default_factory=list)

    def register_file(self, content: DocumentText) -> range:
        """Return the origins of the characters of `content`."""
        base = self._files[-1][0].stop + 1 if self._files else 0
        origins = range(base, base + len(content.text))
        self._files.append((origins, content))
        return origins

    def locate_offset(self, offset: int) -> Location:
        """Return the location from which `text[offset]` came."""
        return self.locate_origin(self.origins[min(offset, len(self.origins) - 1)])

    def locate_origin(self, origin: int) -> Location:
        index = bisect_right(self._files, origin, key=lambda entry: entry[0].start) - 1
        origins, content = self._files[index]
        offset = origin - origins.start
        number = content.get_line_number(offset)
        column = offset - content.line_starts[number - 1] + 1
        return Location(content.name, number, column, content.get_line(number).rstrip("\r\n"))
