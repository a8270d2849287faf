"""Settings that say where work runs. None of them changes a result."""

from pydantic import Field

from armsclf.settings.base import Settings


class ExecutionSettings(Settings):
    """Execution"""

    jobs: int | None = Field(None, ge=1, description="Workers. Default: as many as CPUs and memory allow.")
    scheduler: str | None = Field(None, description="Address of a Dask scheduler to run the work on.")
