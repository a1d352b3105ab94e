"""The check for the optional packages that the embedded model needs."""

from importlib.util import find_spec

from fleetcast.errors import InputError


def require_local_extra(*modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"the embedded model needs {' and '.join(missing)}: pip install 'fleetcast[local]'"
        )
