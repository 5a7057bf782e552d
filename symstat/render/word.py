"""What pandoc leaves out of a Word file: the page size, and the SVG behind each bitmap."""

import io
import re
import zipfile
from collections.abc import Mapping

_DOCUMENT, _RELATIONSHIPS = "word/document.xml", "word/_rels/document.xml.rels"
_PAGE_TWIPS = {"a4": (11906, 16838), "letter": (12240, 15840)}
_PAGE = (
    '<w:sectPr><w:pgSz w:w="{}" w:h="{}"/><w:pgMar w:top="1304" w:right="1304" w:bottom="1304" '
    'w:left="1304" w:header="708" w:footer="708" w:gutter="0"/></w:sectPr>'
)
_RELATIONSHIP = (
    '<Relationship Id="{0}" Target="media/{0}.svg" '
    'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/image"/>'
)
_CONTENT_TYPE = '<Override PartName="/word/media/{}.svg" ContentType="image/svg+xml"/>'
_VECTOR = (
    '<a:blip r:embed="{}"><a:extLst><a:ext uri="{{96DAC541-7B7A-43D3-8B79-37D633B846F1}}">'
    '<asvg:svgBlip xmlns:asvg="http://schemas.microsoft.com/office/drawing/2016/SVG/main" '
    'r:embed="{}"/></a:ext></a:extLst></a:blip>'
)
# pandoc describes the drawing by its alternative text, but the picture inside it by its URL.
_PICTURE_SOURCE = re.compile(
    rb'(?P<head><wp:docPr (?:[^>]*?descr="(?P<description>[^"]*)")?.*?<pic:cNvPr [^>]*?descr=")'
    rb'[^"]*',
    re.DOTALL,
)


def finish_word_file(content: bytes, svg_by_bitmap: Mapping[bytes, bytes], paper: str) -> bytes:
    """Return the .docx `content` on `paper`, with each SVG attached to its PNG fallback."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for name, part in list(parts.items()):
        # pandoc names each picture after its relationship id.
        if (match := re.fullmatch(r"word/media/(\w+)\.png", name)) and part in svg_by_bitmap:
            _attach_svg(parts, match[1], svg_by_bitmap[part])
    parts[_DOCUMENT] = _PICTURE_SOURCE.sub(rb"\g<head>\g<description>", parts[_DOCUMENT])
    page = _PAGE.format(*_PAGE_TWIPS[paper]).encode()
    parts[_DOCUMENT] = re.sub(rb"(?s)<w:sectPr ?/>|<w:sectPr>.*</w:sectPr>", page, parts[_DOCUMENT])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, part in parts.items():
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _attach_svg(parts: dict[str, bytes], bitmap_id: str, svg: bytes) -> None:
    svg_id = f"svg-{bitmap_id}"
    parts[f"word/media/{svg_id}.svg"] = svg
    for name, end_tag, element in (
        (_RELATIONSHIPS, b"</Relationships>", _RELATIONSHIP),
        ("[Content_Types].xml", b"</Types>", _CONTENT_TYPE),
    ):
        parts[name] = parts[name].replace(end_tag, element.format(svg_id).encode() + end_tag)
    blip = f'<a:blip r:embed="{bitmap_id}" ?/>'.encode()
    parts[_DOCUMENT] = re.sub(blip, _VECTOR.format(bitmap_id, svg_id).encode(), parts[_DOCUMENT])
