"""Drawing races in compiled code: pixel observations, and the ground of `render`'s frames."""
