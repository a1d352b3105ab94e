"""Stated limits, each well above anything real."""

MAX_COLS = 1000
MAX_ROWS = 500
MAX_LINE_BYTES = 16 * 2**20
# Version 1 is one JSON document, so it cannot be streamed.
MAX_V1_BYTES = 64 * 2**20
MAX_SECONDS = 366 * 24 * 3600


def check_size(cols: int, rows: int) -> tuple[int, int]:
    if not (1 <= cols <= MAX_COLS and 1 <= rows <= MAX_ROWS):
        raise ValueError(
            f"a {cols}x{rows} screen is outside the limit, 1x1 to {MAX_COLS}x{MAX_ROWS}"
        )
    return cols, rows


def parse_size(text: str) -> tuple[int, int]:
    cols, _, rows = text.strip().lower().partition("x")
    if not (cols.isdecimal() and rows.isdecimal() and len(text) < 20):
        raise ValueError(f"{text[:20]!r} is not a size such as 120x40")
    return check_size(int(cols), int(rows))
