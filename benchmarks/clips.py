"""Animation: against gifski from frames, and against gifsicle from a GIF.

FOLDER/clips holds videos, or folders of PNG frames, which are played at 12.5 a second. Needs
ffmpeg, gifsicle and gifski (named by $GIFSKI if it is not on the path). A clip's score is the mean
SSIMULACRA2 of every third frame as Pillow shows it. It is taken with kmquant's own scorer, which
the tests hold to the reference, since the port would take an hour.
"""

import io
import os
import shlex
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
from common import CACHE, KMQUANT, cached, chosen, cost, geomean, header, output, race, rgba, row
from metrics import size_at
from PIL import Image, ImageSequence

import kmquant
from kmquant.color.quality import Scorer

FPS = 12.5
GIFSKI = [os.environ.get("GIFSKI", "gifski"), "--quiet", "--width", "9999", "--fps", str(FPS)]
GIFSKI_QUALITIES, GIFSKI_DEFAULT = (30, 50, 70, 80, 90, 100), 4
LOSSINESS = 10, 20, 40, 80, 140, 200


def clips() -> list[Path]:
    """Folders of frames. A video's are extracted once."""
    found = []
    for path in sorted(Path(sys.argv[1], "clips").resolve().iterdir()):
        folder = path if path.is_dir() else CACHE / "clips" / path.stem
        if not folder.exists():
            folder.mkdir(parents=True)
            output(
                "ffmpeg", "-i", path, "-vf", f"fps={FPS}", "-pix_fmt", "rgb24", folder / "%04d.png"
            )
        found.append(folder)
    return found


def paths(clip: Path) -> list[Path]:
    return sorted(clip.glob("*.png"))


def key(clip: Path) -> bytes:
    return b"".join(path.read_bytes() for path in paths(clip))


@cache
def source(clip: Path) -> np.ndarray:
    return np.stack([rgba(path) for path in paths(clip)])


def shown(data: bytes, count: int) -> np.ndarray:
    """What is on show in the middle of each source frame's time."""
    frames, elapsed = [], 0
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data))):
        pixels = np.asarray(frame.convert("RGBA"))
        elapsed += frame.info["duration"]
        frames += [pixels] * (round(elapsed * FPS / 1000) - len(frames))
    return np.stack((frames + frames[-1:] * count)[:count])


def score(wanted: np.ndarray, given: np.ndarray) -> float:
    pairs = zip(wanted[::3, None], given[::3, None], strict=True)
    return float(np.mean([Scorer(first).score(second) for first, second in pairs]))


def judge(wanted: np.ndarray, data: bytes) -> tuple[int, float, float]:
    """Bytes, score and flicker: the mean change where the source changes by at most a level."""
    given = shown(data, len(wanted))
    moved, changed = (abs(np.diff(it[..., :3].astype(np.int16), axis=0)) for it in (wanted, given))
    still = np.maximum.reduce([moved[..., channel] for channel in range(3)]) <= 1
    return len(data), score(wanted, given), float(changed[still].mean())


def gifski_curve(clip: Path) -> list[tuple[int, float, float]]:
    made = (output(*GIFSKI, "-Q", str(it), "-o", "-", *paths(clip)) for it in GIFSKI_QUALITIES)
    return [judge(source(clip), data) for data in made]


def size() -> None:
    pairs = [name for ours in ("KB", "Score", "Flicker") for name in (ours, "gifski's")]
    header("Clip", *pairs, "Bytes at equal score", "At effort 5")
    ratios = []
    for clip in clips():
        curve = np.array(cached("gifski", key(clip), partial(gifski_curve, clip)))
        made = (kmquant.animate(clip, fps=FPS, effort=effort).to_bytes() for effort in (3, 5))
        results = [judge(source(clip), data) for data in made]
        ratios.append([count / size_at(*curve.T[:2], mark) for count, mark, _ in results])
        ours, theirs = results[0], curve[GIFSKI_DEFAULT]
        cells = [
            f"{figures[column] / unit:,.{digits}f}"
            for column, (unit, digits) in enumerate([(1000, 0), (1, 1), (1, 3)])
            for figures in (ours, theirs)
        ]
        row(clip.name, *cells, *(f"{ratio:.2f}" for ratio in ratios[-1]))
    row("Geometric mean", *[""] * 6, *(f"{geomean(it):.2f}" for it in np.transpose(ratios)))


def speed() -> None:
    header("Clip", "Seconds", "gifski's", "Speed-up")
    ratios = []
    for clip in clips():
        ours = f"{KMQUANT} animate {shlex.quote(str(clip))} --fps {FPS} -q -o out.gif"
        theirs = shlex.join([*GIFSKI, "-o", "out.gif", *map(str, paths(clip))])
        *seconds, ratio = race(ours, theirs, 3)
        ratios.append(ratio)
        row(clip.name, *(f"{it:.2f}" for it in seconds), f"{ratio:.2f}×")
    row("Geometric mean", "", "", f"{geomean(ratios):.2f}×")


def gifsicle_curve(gif: bytes, wanted: np.ndarray) -> list[tuple[int, float, float]]:
    made = (output("gifsicle", "-O3", f"--lossy={it}", stdin=gif) for it in LOSSINESS)
    return [judge(wanted, data) for data in made]


def gifs() -> None:
    """From the GIF that ffmpeg makes of each clip, which is then the original."""
    header("Clip", "KB", "Lossless, over gifsicle -O3", "--quality 70, over --lossy at equal score")
    for clip in clips():
        reading = "-r", str(FPS), "-pattern_type", "glob", "-i", clip / "*.png"
        dither = "split[a][b];[a]palettegen[p];[b][p]paletteuse"
        gif = output("ffmpeg", *reading, "-vf", dither, "-f", "gif", "-")
        wanted = shown(gif, len(paths(clip)))
        exact = kmquant.animate(gif).to_bytes()
        assert np.array_equal(shown(exact, len(wanted)), wanted)
        curve = np.array(cached("gifsicle", gif, partial(gifsicle_curve, gif, wanted)))
        count, mark, _ = judge(wanted, kmquant.animate(gif, quality=70).to_bytes())
        lossless = len(exact) / len(output("gifsicle", "-O3", stdin=gif))
        lossy = count / size_at(*curve.T[:2], mark)
        row(clip.name, f"{len(gif) / 1000:,.0f}", f"{lossless:.3f}", f"{lossy:.2f}")


def memory() -> None:
    header("Input", "Seconds", "Peak MB")
    frames = "ffmpeg -v error -f lavfi -i testsrc2=size=1280x720 -frames 1000 -f yuv4mpegpipe -"
    spent = cost(f"{frames} | {KMQUANT} animate - -q -o out.gif")
    row("1,000 frames of 1280×720, piped", f"{spent.seconds:.0f}", f"{spent.peak_mb:.0f}")


if __name__ == "__main__":
    tables = {"size": size, "speed": speed, "gifs": gifs, "memory": memory}
    for name in chosen(tables):
        tables[name]()
