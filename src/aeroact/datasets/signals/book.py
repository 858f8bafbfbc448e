"""The schema and validation of a signal book, which docs/signal-books.md specifies."""

import math
import re
from functools import cache
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from aeroact.params import NO_ACTION
from aeroact.text.descriptions import NO_MIRROR, Description
from aeroact.utils.records import FrozenModel
from aeroact.utils.yaml_files import read_yaml

BOOK_SUFFIXES = (".yaml", ".yml")
ICAO_BOOK = Path(__file__).with_name("icao.yaml")

type Posture = Literal["upright", "head_back", "prone", "supine"]
type Direction = tuple[float, float, float]  # out, up, forward

_SIGNED_AXES = {"out": (0, 1), "in": (0, -1), "up": (1, 1), "down": (1, -1), "forward": (2, 1), "back": (2, -1)}
_WEIGHTED_TERM = re.compile(r"(\d+(?:\.\d+)?\s*)?(\S+)")
_NO_ACTION_DESCRIPTION = Description(
    whole="A person stands, walks, sits, bends or fidgets, and gives no signal.",
    head="The head looks around.",
    left_arm="The left arm hangs, swings, or is busy with something.",
    right_arm="The right arm hangs, swings, or is busy with something.",
    left_leg="The left leg stands, steps or bends.",
    right_leg="The right leg stands, steps or bends.",
)


def _parse_direction(text: str) -> Direction:
    vector = [0.0, 0.0, 0.0]
    for weight, word in _WEIGHTED_TERM.findall(text.lower()):
        if word not in _SIGNED_AXES:
            raise ValueError(f"'{word}' is not one of {', '.join(_SIGNED_AXES)}")
        axis, sign = _SIGNED_AXES[word]
        vector[axis] += sign * float(weight or 1)
    if not (length := math.hypot(*vector)):
        raise ValueError(f"the direction '{text.strip()}' has zero length")
    return vector[0] / length, vector[1] / length, vector[2] / length


def _parse_arm_pose(text: Any) -> tuple[Direction, Direction]:
    """Parse `upper arm / forearm`, or one direction for a straight arm."""
    if not isinstance(text, str) or text.count("/") > 1:
        raise ValueError("a pose is one direction such as `up out`, or two such as `out / up`")
    directions = [_parse_direction(part) for part in text.split("/")]
    return directions[0], directions[-1]


_WRAP_IN_LIST = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
type ArmPose = Annotated[tuple[Direction, Direction], BeforeValidator(_parse_arm_pose)]
type ArmPoses = Annotated[list[ArmPose], Field(min_length=1), _WRAP_IN_LIST]
type DurationRange = Annotated[
    list[Annotated[float, Field(ge=0.05, le=30)]],
    Field(min_length=1, max_length=2),
    _WRAP_IN_LIST,
    AfterValidator(lambda seconds: [min(seconds), max(seconds)]),
]
_REST_POSES = [_parse_arm_pose("9 down out / 9 down out forward")]


class SignalVariant(FrozenModel):
    """One form of a signal: arm poses, and their timing in seconds."""

    left: ArmPoses | None = None
    right: ArmPoses | None = None
    both: ArmPoses | None = None
    repeat: DurationRange | None = None
    once: DurationRange | None = None
    timing: list[PositiveFloat] | None = None
    pause: DurationRange = Field(default=[0.05, 0.3])
    hold: DurationRange = Field(default=[0.5, 1.5])

    @model_validator(mode="after")
    def _validate_poses(self) -> Self:
        if bool(self.both) == bool(self.left or self.right):
            raise ValueError("specify `both`, or one or both of `left` and `right`")
        pose_counts = {len(arm or _REST_POSES) for arm in (self.both, self.left, self.right)} - {1}
        if len(pose_counts) > 1:
            raise ValueError("when both arms move, they must have the same number of poses")
        if len(pose_counts) != bool(self.repeat) + bool(self.once):
            raise ValueError("a movement requires one of `repeat` and `once`, and a single pose allows neither")
        if self.timing and not (self.repeat and len(self.timing) == len(self.poses) + 1):
            raise ValueError("`timing` requires `repeat`, and a weight for each move and for the pause after the first")
        return self

    @property
    def poses(self) -> list[tuple[ArmPose, ArmPose]]:
        """The poses of the left and right arm, in order of time."""
        left, right = self.both or self.left or _REST_POSES, self.both or self.right or _REST_POSES
        return [(left[index % len(left)], right[index % len(right)]) for index in range(max(len(left), len(right)))]

    def swap_arms(self) -> Self:
        """Return the mirror image of this variant."""
        return self.model_copy(update={"left": self.right, "right": self.left})


class Signal(FrozenModel):
    text: Description = Description()
    ways: list[SignalVariant] = Field(default=[])  # may be omitted if `mirror` has them
    mirror: str | None = None
    reported_as: str | None = None
    posture: Posture = "upright"
    takes: Annotated[re.Pattern[str], AfterValidator(lambda x: re.compile(x.pattern, re.IGNORECASE))] | None = None


class SignalBook(FrozenModel):
    scene: Literal["land", "water"] = "land"
    text: Description = Description()  # defaults for the parts that a signal's `text` omits
    signals: Annotated[dict[str, Signal], Field(min_length=1)]
    not_signals: list[SignalVariant] = Field(default=[])

    @model_validator(mode="after")
    def _validate_signals(self) -> Self:
        for name, signal in self.signals.items():
            mirror = self.signals.get(signal.mirror or name)
            if mirror is None or mirror.mirror != (signal.mirror and name):
                raise ValueError(f"{name}: its mirror, {signal.mirror}, must be a signal whose own mirror is {name}")
            if not (signal.ways or mirror.ways):
                raise ValueError(f"{name}: requires `ways`, or a mirror that has them")
            if self.scene != "water" and (signal.takes or signal.posture != "upright"):
                raise ValueError(f"{name}: `posture` and `takes` require `scene: water`")
            if self.get_label(name) == NO_ACTION:
                raise ValueError(f"{NO_ACTION} is reserved; list such movements under not_signals")
        variants = {name: self.get_variants(name) for name in self.signals}
        for name, other in product(self.signals, repeat=2):
            has_same_label = self.get_label(name) == self.get_label(other)
            if has_same_label and variants[name] != variants[other]:
                raise ValueError(f"{name} and {other} have the same label, but their `ways` differ")
            has_same_posture = self.signals[name].posture == self.signals[other].posture
            if (
                not has_same_label
                and has_same_posture
                and any(variant in variants[other] for variant in variants[name])
            ):
                raise ValueError(f"{name} and {other} are indistinguishable; give both the same `reported_as`")
        return self

    def get_label(self, name: str) -> str:
        """Return the class label of the signal `name`."""
        return self.signals[name].reported_as or name

    def get_variants(self, name: str) -> list[SignalVariant]:
        """Return the variants of the signal `name`, followed by the mirror images of its mirror's variants."""
        signal = self.signals[name]
        mirror_variants = self.signals[signal.mirror].ways if signal.mirror else []
        return [*signal.ways, *(variant.swap_arms() for variant in mirror_variants)]

    def build_descriptions(self) -> dict[str, Description]:
        """Return the description of each label. The `whole` texts of signals with the same label are joined."""
        # A negative example with the wrong arm would become the signal itself when mirrored.
        is_one_sided = any(x.swap_arms() in self.get_variants(name) for x in self.not_signals for name in self.signals)
        no_action_mirror = NO_MIRROR if is_one_sided else NO_ACTION
        descriptions = {NO_ACTION: _NO_ACTION_DESCRIPTION.model_copy(update={"mirror": no_action_mirror})}
        for name, signal in self.signals.items():
            fields = self.text.model_dump() | signal.text.model_dump(exclude_none=True)
            if previous := descriptions.get(self.get_label(name)):
                fields = previous.model_dump()
                fields["whole"] = " ".join(filter(None, [previous.whole, signal.text.whole])) or None
            fields["mirror"] = self.get_label(signal.mirror) if signal.mirror else NO_MIRROR
            descriptions[self.get_label(name)] = Description(**fields)
        return descriptions


def read_book(path: Path) -> SignalBook:
    """Return the validated signal book at `path`."""
    return read_yaml(SignalBook, path)


@cache
def load_everyday_variants() -> list[SignalVariant]:
    """Return the non-signal arm movements in everyday.yaml, followed by their mirror images."""
    variants = read_yaml(list[SignalVariant], Path(__file__).with_name("everyday.yaml"))
    return [*variants, *(variant.swap_arms() for variant in variants)]
