"""What a job was asked for, kept with its result so that it can be asked for again."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from ...solvers.timing import Shot


@dataclass(frozen=True)
class Order:
    """What is None was left to the scene, and goes on following it."""

    frames: tuple[int, int] | None = None
    step: int | None = None
    arguments: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, shot: Shot, usual: Shot, **arguments: Any) -> "Order":
        """`usual` is the shot that the job covers when it is given none."""
        frames = None if shot.frames == usual.frames else (shot.start, shot.end)
        return cls(frames, None if shot.step == usual.step else shot.step, arguments)

    @classmethod
    def read(cls, receipt: Any) -> "Order":
        return cls(**json.loads(receipt.order or "{}"))

    def write(self, receipt: Any) -> None:
        receipt.order, receipt.problem = json.dumps(asdict(self), ensure_ascii=False), ""

    def shot(self, usual: Shot) -> Shot:
        return Shot(*(self.frames or (usual.start, usual.end)), usual.fps, self.step or usual.step)
