"""Cells to pixels, PNG, MP4 and render manifests.

Names load on first use, so that reading a manifest does not import the painter.
"""

from typing import TYPE_CHECKING

from fleetcast.lazy import lazy_names

if TYPE_CHECKING:
    from fleetcast.render.executor import open_executor
    from fleetcast.render.history import read_rerenders
    from fleetcast.render.manifest import read_manifest
    from fleetcast.render.rendering import render, render_still
    from fleetcast.render.rerendering import rerender
    from fleetcast.render.style import Style
else:
    __getattr__ = lazy_names(
        __name__,
        executor="open_executor",
        history="read_rerenders",
        manifest="read_manifest",
        rendering="render render_still",
        rerendering="rerender",
        style="Style",
    )

__all__ = [
    "Style",
    "open_executor",
    "read_manifest",
    "read_rerenders",
    "render",
    "render_still",
    "rerender",
]
