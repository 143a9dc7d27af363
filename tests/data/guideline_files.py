"""Saves a Markdown guideline as Word and as PDF, with none of the readers' own code."""

import docx
from fpdf import FPDF
from markdown_it import MarkdownIt

PARSER = MarkdownIt().enable("table")


def as_word(markdown, path):
    document, lists, style, cells, table = docx.Document(), [], None, None, None
    for token in PARSER.parse(markdown):
        if token.type == "heading_open":
            style = f"Heading {token.tag[1]}"
        elif token.type.endswith("list_open"):
            lists.append("List Bullet" if token.tag == "ul" else "List Number")
        elif token.type.endswith("list_close"):
            lists.pop()
        elif token.type == "paragraph_open":
            style = f"{lists[-1]} {len(lists)}".removesuffix(" 1") if lists else None
        elif token.type == "tr_open":
            cells = []
        elif token.type == "tr_close":
            table = table or document.add_table(0, len(cells))
            for cell, text in zip(table.add_row().cells, cells, strict=True):
                cell.text = text
        elif token.type == "table_close":
            cells = table = None
        elif token.type == "inline" and cells is not None:
            cells.append("".join(part.content for part in token.children))
        elif token.type == "inline":
            paragraph, bold = document.add_paragraph(style=style), False
            for part in token.children:
                bold = {"strong_open": True, "strong_close": False}.get(part.type, bold)
                paragraph.add_run(" " if part.type == "softbreak" else part.content).bold = bold
    document.save(path)


def as_pdf(markdown, path, ruled=True):
    from matplotlib import get_data_path

    pdf = FPDF()
    for style, name in (("", ""), ("B", "-Bold")):
        pdf.add_font("sans", style, f"{get_data_path()}/fonts/ttf/DejaVuSans{name}.ttf")
    pdf.add_page()
    pdf.set_font("sans", size=10)
    html = PARSER.render(markdown)
    pdf.write_html(html.replace("<table>", '<table border="1">') if ruled else html)
    pdf.output(path)
