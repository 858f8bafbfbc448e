"""The learning-rate schedule of a training that is counted in steps."""

from dataclasses import dataclass

from torch.optim import Optimizer


@dataclass(frozen=True)
class TrapezoidSchedule:
    """A linear warm-up over `warm_up_step_count` steps, and a linear decay over the last `decay_fraction` of all."""

    warm_up_step_count: int
    decay_fraction: float

    def set_learning_rate(self, optimiser: Optimizer, peak_rate: float, step: int, step_count: int) -> None:
        """Set the rate of `optimiser` for `step` of `step_count`, up to `peak_rate`."""
        factor = min((step + 1) / self.warm_up_step_count, 1, (1 - step / step_count) / self.decay_fraction)
        for group in optimiser.param_groups:
            group["lr"] = peak_rate * factor
