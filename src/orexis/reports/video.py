"""Writes frames as they are rendered, so that an episode of any length needs little memory."""

import mmap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image

from orexis.core.arrays import Array
from orexis.errors import OrexisError, make_missing_extra_error

VIDEO_MARKER = b"Written by orexis watch"
"""The comment in every video. Only a file that contains it is replaced by default."""

_TRANSPARENT_INDEX = 255


@dataclass(frozen=True)
class Animation:
    frames: Iterator[Array]
    """[height, width] indices into `palette`, or [height, width, 3] colours if it is None."""
    palette: Array | None
    """[256, 3] An entry may be filled in when the first frame that uses it is rendered."""
    frame_count: int
    frames_per_second: int

    @property
    def frame_milliseconds(self) -> float:
        """Rounded to 10 ms, the resolution of GIF."""
        return round(1000 / self.frames_per_second, -1)


type VideoWriter = Callable[[IO[bytes], Animation], None]


def select_video_writer(path: Path) -> VideoWriter:
    """Return the writer for the suffix of `path`."""
    writers = {".gif": write_gif, ".webp": write_webp, ".mp4": write_mp4}
    if (suffix := path.suffix.lower()) not in writers:
        raise OrexisError(f"Cannot write {path}: its name must end in .gif, .webp or .mp4.")
    if suffix == ".mp4" and not find_spec("av"):
        raise make_missing_extra_error("MP4", "video")
    return writers[suffix]


def validate_video_path(path: Path, force: bool) -> None:
    """Raise `OrexisError` if writing to `path` would replace anything but an earlier video."""
    if path.is_dir():
        raise OrexisError(f"Cannot write {path}: it is a directory.")
    if force or not path.exists() or not path.stat().st_size:
        return
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(VIDEO_MARKER) < 0:
            raise OrexisError(
                f"{path} exists, and is not a video from orexis watch. Give another path, or pass "
                "--force (force=True in Python) to replace it."
            )


def write_gif(file: IO[bytes], animation: Animation) -> None:
    """Write only the changed part of each frame, and rewrite the header with the final palette.

    Without a palette, each part has a colour table of its own.
    """
    palette = np.zeros((256, 3), np.uint8) if animation.palette is None else animation.palette
    previous_frame = None
    for frame in animation.frames:
        if previous_frame is None:
            file.write(_encode_gif_header(frame, palette))
            is_changed = np.ones(frame.shape[:2], bool)
        else:
            is_changed = frame != previous_frame
            is_changed = is_changed.any(axis=2) if frame.ndim == 3 else is_changed
        is_changed[0, 0] |= not is_changed.any()
        rows, columns = (
            np.flatnonzero(is_changed.any(axis=1)),
            np.flatnonzero(is_changed.any(axis=0)),
        )
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        patch = Image.fromarray(frame[box])
        if animation.palette is None:
            # Median cut keeps a few colours exactly, and is slow for many.
            has_few_colors = patch.getcolors(_TRANSPARENT_INDEX) is not None
            method = Image.Quantize.MEDIANCUT if has_few_colors else Image.Quantize.FASTOCTREE
            patch = patch.quantize(_TRANSPARENT_INDEX, method)
            patch.putpalette(bytes(patch.getpalette() or ()).ljust(palette.size, b"\0"))
        patch.paste(_TRANSPARENT_INDEX, mask=Image.fromarray(~is_changed[box]))
        options: Any = {
            "duration": animation.frame_milliseconds,
            "transparency": _TRANSPARENT_INDEX,
            "disposal": 1,
            "include_color_table": animation.palette is None,
        }
        file.writelines(GifImagePlugin.getdata(patch, (int(columns[0]), int(rows[0])), **options))
        previous_frame = frame
    file.write(b";")
    file.seek(0)
    file.write(_encode_gif_header(frame, palette))


def write_webp(file: IO[bytes], animation: Animation) -> None:
    class FrameSequence(Image.Image):
        """Pillow reads an animated image one frame at a time, but a list of images all at once."""

        n_frames = animation.frame_count
        frame_index = -1

        def seek(self, frame: int) -> None:
            if frame > self.frame_index:
                image = _to_image(next(animation.frames), animation.palette).convert("RGB")
                self.im, self._mode, self._size = image.im, image.mode, image.size
                self.frame_index = frame

    sequence = FrameSequence()
    sequence.seek(0)
    sequence.save(
        file,
        "webp",
        save_all=True,
        lossless=True,
        method=0,
        duration=animation.frame_milliseconds,
        xmp=VIDEO_MARKER,
    )
    for _ in animation.frames:  # a renderer may verify the episode after its last frame
        pass


def write_mp4(file: IO[bytes], animation: Animation) -> None:
    import av

    with av.open(file, "w", format="mp4") as container:
        container.metadata["comment"] = VIDEO_MARKER.decode()
        stream = container.add_stream(
            "libx264", animation.frames_per_second, {"preset": "veryfast"}
        )
        for index, frame in enumerate(animation.frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            image = _to_image(frame, animation.palette).convert("RGB")
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())


def _to_image(frame: Array, palette: Array | None) -> Image.Image:
    image = Image.fromarray(frame)
    if palette is not None:
        image.putpalette(palette.tobytes())
    return image


def _encode_gif_header(frame: Array, palette: Array) -> bytes:
    header, _ = GifImagePlugin.getheader(
        _to_image(np.zeros(frame.shape[:2], np.uint8), palette),
        info={"loop": 0, "comment": VIDEO_MARKER},
    )
    return b"".join(header)
