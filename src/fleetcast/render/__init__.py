"""Cells to pixels, PNG, MP4 and render manifests.

Names load on first use, so that reading a manifest does not import the painter.
"""

from typing import TYPE_CHECKING

from fleetcast.lazy import lazy_names

if TYPE_CHECKING:
    from fleetcast.render.checks import CellsCheck, RenderCheck, check_many, check_render
    from fleetcast.render.executor import Executor, open_executor
    from fleetcast.render.history import Rerender, read_rerenders
    from fleetcast.render.manifest import Manifest, Summary, read_manifest
    from fleetcast.render.rendering import render, render_run, render_still
    from fleetcast.render.rerendering import rerender
    from fleetcast.render.style import Style
else:
    __getattr__ = lazy_names(
        __name__,
        checks="CellsCheck RenderCheck check_many check_render",
        executor="Executor open_executor",
        history="Rerender read_rerenders",
        manifest="Manifest Summary read_manifest",
        rendering="render render_run render_still",
        rerendering="rerender",
        style="Style",
    )

__all__ = [
    "CellsCheck",
    "Executor",
    "Manifest",
    "RenderCheck",
    "Rerender",
    "Style",
    "Summary",
    "check_many",
    "check_render",
    "open_executor",
    "read_manifest",
    "read_rerenders",
    "render",
    "render_run",
    "render_still",
    "rerender",
]
