"""The user's own pages and benchmark results."""

import pytest

from fleetcast.errors import InputError
from fleetcast.site import build_site
from tests.site.samples import Page, contents, supplied_files


def test_a_page_has_its_own_images_and_links_and_no_raw_html(rich):
    page = Page(rich / "site/pages/about.html")
    assert "supplied, not verified About the café study We wrote <b>this</b>." in page.text
    assert {"field-notes.html#sites", "https://example.org/badge.svg"} < set(page.values("href"))
    assert (
        '<a href="field-notes.html">A linked badge</a>'
        in (rich / "site/pages/about.html").read_text()
    )
    _, image = page.values("src", "img")
    original = rich.parent / "own/plot.png"
    assert (rich / "site/pages" / image).read_bytes() == original.read_bytes()
    assert "About the café study Field notes Method" in Page(rich / "site/index.html").text


def test_a_benchmark_is_labelled_and_keeps_its_numbers_as_written(rich):
    text = Page(rich / "site/benchmarks.html").text
    assert "walls.json Supplied, not verified." in text
    assert "suite <i>Walls</i> rows model score items a 0.50 null" in text


def test_files_as_windows_saves_them_give_the_same_site(run, tmp_path):
    options = supplied_files(tmp_path / "own")
    clean = contents(build_site(run, **options).path)
    for path in (*options["pages"], *options["benchmarks"]):
        path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert contents(build_site(run, **options).path) == clean


def test_names_that_clash_or_have_no_latin_letter_each_get_a_page(run, tmp_path):
    pages = [tmp_path / name for name in ("Café.MD", "cafe.md", "苔.md", "index.md")]
    for page in pages:
        page.write_text(f"From {page.name}")
    site = build_site(run, pages=pages).path
    for page, slug in zip(pages, ("cafe", "cafe-2", "page", "index"), strict=True):
        assert f"From {page.name}" in Page(site / f"pages/{slug}.html").text


@pytest.mark.parametrize(
    ("text", "shown"),
    [("[]", "[]"), ("false", "false"), ('[1, [NaN, {}], "\\ud800"]', "1 NaN {} ?")],
)
def test_any_json_is_shown(run, tmp_path, text, shown):
    (tmp_path / "b.json").write_text(text)
    site = build_site(run, benchmarks=[tmp_path / "b.json"]).path
    assert f"not verified. {shown} Download" in Page(site / "benchmarks.html").text


@pytest.mark.parametrize(
    ("option", "content", "cause"),
    [
        ("pages", None, "No such file"),
        ("pages", b"\n \n", "is empty"),
        ("pages", "# Café".encode("utf-16"), "not UTF-8"),
        ("pages", b"![a](absent.png)", "absent.png cannot be read"),
        ("pages", b"![a](plot.svg)", "not PNG, JPEG, GIF or WebP"),
        ("benchmarks", b'{\n"a": 1,}', "line 2: is not JSON"),
        ("benchmarks", b'{"a": 1, "a": 2}', "same key twice"),
        ("benchmarks", b"[" * 40 + b"]" * 40, "nested more than 32"),
        pytest.param("benchmarks", b"[" * 100_000, "nested more than 32", id="bottomless"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(run, small, tmp_path, option, content, cause):
    path = tmp_path / "mine"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=f"^{path}.*{cause}"):
        build_site(run, **{option: [path]})
    assert contents(run / "site") == contents(small / "site")
