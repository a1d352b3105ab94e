"""The sizes of the recorded terminals, as columns and rows."""

COLUMNS = 126
CAMPAIGN_SIZE = (COLUMNS, 36)
_MOST_FLEET_ROWS = 52
_ROWS_BESIDE_TEAMS = 20


def fleet_size(teams: int) -> tuple[int, int]:
    """Tall enough for a line per team, up to 32 teams."""
    return COLUMNS, max(CAMPAIGN_SIZE[1], min(_MOST_FLEET_ROWS, teams + _ROWS_BESIDE_TEAMS))
