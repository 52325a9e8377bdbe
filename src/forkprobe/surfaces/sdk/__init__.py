"""An application that uses the Python SDK."""

from forkprobe.surfaces.sdk.surface import Sdk

SURFACE = Sdk
