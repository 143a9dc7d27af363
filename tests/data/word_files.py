"""Writes Word files from markup in the forms that Word saves, with none of the readers' code."""

import io
import zipfile
from xml.sax.saxutils import escape

import docx

OFFICE = "http://schemas.openxmlformats.org"
NAMESPACES = {
    "w": f"{OFFICE}/wordprocessingml/2006/main",
    "m": f"{OFFICE}/officeDocument/2006/math",
    "mc": f"{OFFICE}/markup-compatibility/2006",
    "wp": f"{OFFICE}/drawingml/2006/wordprocessingDrawing",
    "a": f"{OFFICE}/drawingml/2006/main",
    "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
    "v": "urn:schemas-microsoft-com:vml",
}
DECLARED = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
RAISED = '<w:vertAlign w:val="superscript"/>'
LOWERED = '<w:vertAlign w:val="subscript"/>'
SYMBOL = '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>'
BY = 'w:id="1" w:author="Pharmacy" w:date="2026-01-01T00:00:00Z"'
STYLES = "".join(
    f'<w:style w:type="character" w:styleId="{name}"><w:name w:val="{name}"/>{content}</w:style>'
    for name, content in {
        "Up": f"<w:rPr>{RAISED}</w:rPr>",
        "Citation": '<w:basedOn w:val="Up"/>',
        "Greek": f"<w:rPr>{SYMBOL}</w:rPr>",
        "Withdrawn": "<w:rPr><w:strike/></w:rPr>",
    }.items()
)
STYLES += '<w:style w:type="paragraph" w:styleId="Contents"><w:name w:val="toc 1"/></w:style>'


def run(text, properties="", tag="t"):
    content = f'<w:{tag} xml:space="preserve">{escape(text)}</w:{tag}>'
    return f"<w:r><w:rPr>{properties}</w:rPr>{content}</w:r>"


def styled(text, style):
    return run(text, f'<w:rStyle w:val="{style}"/>')


def sym(code, font="Symbol"):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def runs(*parts):
    """Each part is markup, or plain text for a run."""
    return "".join(part if part.startswith(("<w", "<m")) else run(part) for part in parts if part)


def paragraph(*parts, style="Normal", properties=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{properties}</w:pPr>{runs(*parts)}</w:p>'


def tracked(change, text):
    return f"<w:{change} {BY}>{run(text, tag='delText' if change == 'del' else 't')}</w:{change}>"


def control(content):
    kind = "<w:richText/>" if content.startswith("<w:r") else "<w:docPartObj/>"
    return f"<w:sdt><w:sdtPr>{kind}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def simple_field(text):
    return f'<w:fldSimple w:instr=" QUOTE {text} ">{run(text)}</w:fldSimple>'


def field(text, code=' HYPERLINK \\l "_Ref77" ', within_code=""):
    """With no text, it has no result."""
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>' for kind in ("begin", "separate", "end")
    )
    return begin + run(code, tag="instrText") + within_code + (text and separate + run(text)) + end


def footnote(number):
    return f'<w:r><w:rPr>{RAISED}</w:rPr><w:footnoteReference w:id="{number}"/></w:r>'


def cell(content, properties=""):
    content = content if content.startswith("<w") else paragraph(content)
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{content}</w:tc>"


def table(*rows):
    """Each row is a list of cells, or of their texts."""
    marked = [[c if c.startswith("<w:tc") else cell(c) for c in row] for row in rows]
    grid = '<w:gridCol w:w="4000"/>' * max(map(len, rows))
    body = "".join(f"<w:tr>{''.join(row)}</w:tr>" for row in marked)
    look = '<w:tblPr><w:tblStyle w:val="TableGrid"/></w:tblPr>'
    return f"<w:tbl>{look}<w:tblGrid>{grid}</w:tblGrid>{body}</w:tbl>"


def text_box(content):
    """Word saves it twice, the second time for its older versions."""
    box, size = f"<w:txbxContent>{content}</w:txbxContent>", 'cx="5400000" cy="400000"'
    return f"""<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing>
    <wp:anchor simplePos="0" relativeHeight="1" behindDoc="0" locked="0" layoutInCell="1"
      allowOverlap="0"><wp:simplePos x="0" y="0"/>
    <wp:positionH relativeFrom="column"><wp:posOffset>0</wp:posOffset></wp:positionH>
    <wp:positionV relativeFrom="paragraph"><wp:posOffset>260000</wp:posOffset></wp:positionV>
    <wp:extent {size}/><wp:wrapTopAndBottom/><wp:docPr id="1" name="Box"/>
    <a:graphic><a:graphicData uri="{NAMESPACES["wps"]}"><wps:wsp><wps:cNvSpPr txBox="1"/>
    <wps:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/></a:xfrm><a:prstGeom prst="rect"/>
    </wps:spPr><wps:txbx>{box}</wps:txbx><wps:bodyPr/></wps:wsp></a:graphicData></a:graphic>
    </wp:anchor></w:drawing></mc:Choice><mc:Fallback><w:pict>
    <v:shape style="position:absolute"><v:textbox>{box}</v:textbox></v:shape>
    </w:pict></mc:Fallback></mc:AlternateContent></w:r>"""


def save(path, *blocks, footnotes=(), numbering="", major_font="Calibri"):
    """`footnotes` holds the runs of each, which are numbered from 1."""
    docx.Document().save(blank := io.BytesIO())
    with zipfile.ZipFile(blank) as template:
        files = {name: template.read(name) for name in template.namelist()}
    notes = "".join(
        f'<w:footnote w:id="{number}">{paragraph("<w:r><w:footnoteRef/></w:r>", " ", note)}'
        "</w:footnote>"
        for number, note in enumerate(footnotes, 1)
    )
    rules = "".join(
        f'<w:footnote w:type="{kind}" w:id="{n}"><w:p><w:r><w:{kind}/></w:r></w:p></w:footnote>'
        for n, kind in ((-1, "separator"), (0, "continuationSeparator"))
    )
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.footnotes+xml"
    for name, addition in {
        "word/styles.xml": STYLES,
        "[Content_Types].xml": f'<Override PartName="/word/footnotes.xml" ContentType="{kind}"/>',
        "word/_rels/document.xml.rels": '<Relationship Id="notes" Target="footnotes.xml" '
        f'Type="{OFFICE}/officeDocument/2006/relationships/footnotes"/>',
    }.items():
        start, _, end = files[name].rpartition(b"</")
        files[name] = start + addition.encode() + b"</" + end
    if numbering:
        files["word/numbering.xml"] = f"<w:numbering {DECLARED}>{numbering}</w:numbering>"
    theme = "word/theme/theme1.xml"
    files[theme] = files[theme].replace(
        b'<a:latin typeface="Calibri"', f'<a:latin typeface="{major_font}"'.encode()
    )
    body = f"<w:body>{''.join(blocks)}</w:body>"
    files["word/document.xml"] = f"<w:document {DECLARED}>{body}</w:document>"
    files["word/footnotes.xml"] = f"<w:footnotes {DECLARED}>{rules}{notes}</w:footnotes>"
    with zipfile.ZipFile(path, "w") as file:
        for name, content in files.items():
            file.writestr(name, content)
    return path
