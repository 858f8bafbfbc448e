"""The measurements of `aeroact build` and the stage `engine`."""

from aeroact.utils.records import FrozenModel


class EngineCheck(FrozenModel):
    """The measurements of one model."""

    input_shape: tuple[int, ...]
    precision: str
    error: float  # RMSE against the source model, divided by the standard deviation of its outputs
    milliseconds: float
    megabytes: int  # the resident memory that loading and running the model adds


class EngineReport(FrozenModel):
    """The backend, and the measurements of each model by file name."""

    engine: str
    device: str
    models: dict[str, EngineCheck]
    not_built: str | None = None  # why no TensorRT engines were built

    def __str__(self) -> str:
        rows = [
            f"{name:17}{' x '.join(map(str, x.input_shape)):20}{x.precision:10}{x.milliseconds:8.2f} ms{x.error:10.1e}"
            for name, x in self.models.items()
        ]
        header = f"{'model':17}{'input':20}{'precision':10}{'latency':>11}{'error':>10}"
        notes = [f"No TensorRT engines were built: {self.not_built}."] if self.not_built else []
        return "\n".join([f"{self.engine} on {self.device}", header, *rows, *notes])
