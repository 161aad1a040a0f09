"""Every relative link in the project's Markdown pages leads to a file, and to a heading if it names one."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

ROOT = Path(__file__).parents[2]


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """The anchors that GitHub gives the headings. A repeated heading gets a number."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    texts = [re.sub(r"\]\(.*?\)", "", heading) for heading in headings]
    slugs = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts)
    return {f"{slug}-{repeat}" if repeat else slug for slug, count in slugs.items() for repeat in range(count)}


def broken_links(page):
    without_code = re.sub(r"`[^`]*`", "", prose_of(page))
    for link in re.findall(r'(?:\]\(|\b(?:src|href)=")([^\s)"]+)', without_code):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if url.scheme:
            continue
        if not target.exists() or (url.fragment and target.suffix == ".md" and url.fragment not in anchors_of(target)):
            yield link


def test_the_links_of_the_manual_resolve():
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
    assert ROOT / "README.md" in pages
    assert [f"{page.relative_to(ROOT)}: {link}" for page in pages for link in broken_links(page)] == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# `--keep-launches`\n## Limits\n## Limits\n```sh\n# comment\n```\n")
    good = ["other.md", "other.md#--keep-launches", "other.md#limits-1", "#whats-here", "https://example.org/none.md"]
    bad = ["none.md", "other.md#limits-2", "other.md#comment", "#limits"]
    page = tmp_path / "page.md"
    page.write_text("# What's here\n`a[0](code)`\n" + "".join(f"[two\nlines]({link})\n" for link in good + bad))
    assert list(broken_links(page)) == bad
