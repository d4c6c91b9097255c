"""What MkDocs calls while it builds the site: the generated pages, the links and the maths."""

import html
import re
from pathlib import Path
from typing import Any

import gallery
import reference
from latex2mathml.converter import convert
from mkdocs.structure.files import File
from pygments.formatters import HtmlFormatter

import reafference as rf

ROOT = Path(__file__).parents[1]
GENERATED = "<!-- generated -->"
FILLED = {
    "gallery.md": gallery.contents,
    "api.md": reference.api,
    "commands.md": reference.commands,
}


def on_config(config: Any) -> None:
    def arranged(entry: Any) -> Any:
        match entry:
            case ["gallery.md"]:
                return [{"All models": "gallery.md"}, *map(gallery.address, rf.MODELS)]
            case list():
                return [arranged(each) for each in entry]
            case dict():
                return {title: arranged(within) for title, within in entry.items()}
        return entry

    config.nav = arranged(config.nav)


def on_files(files: Any, config: Any) -> None:
    home = (ROOT / "README.md").read_text(encoding="utf-8").replace("](docs/", "](")
    style = Path(__file__).with_name("manual.css").read_text(encoding="utf-8")
    style += HtmlFormatter(style="friendly").get_style_defs(".highlight")
    for address, content in {"index.md": home, "manual.css": style, **gallery.files()}.items():
        files.append(File.generated(config, address, content=content))


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.src_uri in FILLED:
        return markdown.replace(GENERATED, FILLED[page.file.src_uri]())
    if page.file.src_uri.startswith("models/"):
        return markdown
    # The site holds the README as its home page, and nothing else from outside docs/.
    markdown = markdown.replace("](../README.md", "](index.md")
    return re.sub(r"\[([^]]+)\]\((?:\.\./[^)]*|[A-Z]+(?:\.\w+)?)\)", r"\1", markdown)


def on_page_content(content: str, **_: Any) -> str:
    """Browsers set MathML themselves, so the site loads no script for its equations."""

    def set_as_mathml(found: re.Match[str]) -> str:
        maths = convert(html.unescape(found[2]), display="block" if found[1] == "div" else "inline")
        return maths.replace("<mi>&#x0007E;</mi>", "<mo>&sim;</mo>")  # it takes \sim for a letter

    marked = r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>'
    return re.sub(marked, set_as_mathml, content, flags=re.DOTALL)
