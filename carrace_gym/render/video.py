"""Writing scenes to a GIF or an MP4."""

import contextlib
import subprocess
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from carrace_gym.io.files import atomic
from carrace_gym.rollout.scene import Scene
from carrace_gym.runtime.extras import needs_extra
from carrace_gym.runtime.processes import ending

with needs_extra("render"):
    import imageio_ffmpeg
    from PIL import Image

    from carrace_gym.render.canvas import FRAME_SIZE, palette
    from carrace_gym.render.painter import Painter

Frames = Iterator[NDArray[np.uint8]]
LONGEST_GIF = 2000  # steps: a GIF's frames are all held in memory


def _gif(path: Path, frames: Frames, fps: float) -> None:
    colours = Image.new("P", (1, 1))
    colours.putpalette(palette())
    images = (
        Image.fromarray(frame).quantize(palette=colours, dither=Image.Dither.NONE)
        for frame in frames
    )
    next(images).save(path, save_all=True, append_images=images, duration=1000 / fps, loop=0)


def _mp4(path: Path, frames: Frames, fps: float) -> None:
    """imageio-ffmpeg's own writer does not look at how ffmpeg ends."""
    width, height = FRAME_SIZE
    reading = f"-v error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps:.3f} -i -"
    writing = "-vcodec libx264 -pix_fmt yuv420p -crf 15"
    command = [imageio_ffmpeg.get_ffmpeg_exe(), *reading.split(), *writing.split(), path.absolute()]
    encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    assert encoder.stdin is not None
    try:
        with contextlib.suppress(BrokenPipeError):
            for frame in frames:
                encoder.stdin.write(frame.tobytes())
    finally:
        complaints = encoder.communicate()[1].decode(errors="replace").strip()
    if encoder.returncode or complaints:
        raise OSError(
            f"The video was not written: ffmpeg {ending(encoder.returncode)}. {complaints}".strip()
        )


_WRITERS: dict[str, Callable[[Path, Frames, float], None]] = {".gif": _gif, ".mp4": _mp4}


def check_video(path: Path, steps: int) -> None:
    if path.suffix.lower() == ".gif" and steps > LONGEST_GIF:
        raise ValueError(f"A GIF holds at most {LONGEST_GIF} steps, not {steps}. Write an MP4.")


def write_video(path: Path, scenes: Iterable[Scene], fps: float) -> None:
    with atomic(path) as partial:
        _WRITERS[path.suffix.lower()](partial, map(Painter().pixels, scenes), fps)
