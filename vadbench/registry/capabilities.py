"""What only some methods can do."""

from vadbench.registry.method import Method


class RatioMethod(Method):
    """A method whose scores are multiples of normal: 0 for an empty, still scene, about 1 at the edge of normal."""

    # The footage's frame rate over that of the training footage; measured speeds are multiplied by it.
    pace = 1.0
    # Frames of this clip, so far, from a view that training did not have.
    unfamiliar_frames = 0
