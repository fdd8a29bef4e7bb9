import io
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.support.layouts import cut_in_half, write_images, write_video
from tests.support.tiny import street
from tests.support.videos import encode, find_clips
from vadbench.data.names import ClipNames
from vadbench.data.video.clips import clip_names, open_clip
from vadbench.data.video.pixels import convert_frame
from vadbench.data.video.search import search
from vadbench.errors import UserError
from vadbench.registry.schema import FrameShape

GREY = FrameShape(height=16, width=16, colour=False)


def ramp(count, size=(32, 48)):
    """Frames whose brightness is twice their number."""
    return [np.full(size, 2 * index, np.uint8) for index in range(count)]


def noise(count, shape=(48, 64, 3)):
    return list(np.random.default_rng(0).integers(0, 256, (count, *shape), np.uint8))


def numbers(clip, *span):
    return [round(frame.mean() / 2) for frame in clip.read(GREY, *span)]


@pytest.fixture
def ffmpeg(tmp_path):
    """Make a file from a 100-frame test pattern with a keyframe every 12 frames."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs the ffmpeg program")

    def make(name, options="", source="-f lavfi -i testsrc=s=64x48:r=25:d=4"):
        encoding = "" if "copy" in options else "-pix_fmt yuv420p -g 12"
        subprocess.run(f"ffmpeg -v error {source} {encoding} {options} {name}".split(), cwd=tmp_path, check=True)
        return tmp_path / name

    return make


@pytest.mark.parametrize(
    ("pattern", "first"),
    [("{}.png", 1), ("{}.bmp", 0), ("cam-{:03}.JPG", 1), ("cam2_{}_1080p.tif", 995), ("{}0.png", 1)],
)
def test_frames_come_in_numeric_order_whatever_lies_among_them(tmp_path, pattern, first):
    write_images(tmp_path, ramp(12), pattern, first)
    for litter in (".DS_Store", "._001.tif", "Thumbs.db", "notes.txt"):
        (tmp_path / litter).write_text("x")
    assert numbers(open_clip(tmp_path)) == list(range(12))


def test_frames_named_by_uneven_time_stamps_have_no_gap(tmp_path):
    for frame, stamp in zip(ramp(5), (967, 1000, 1033, 1067, 1100), strict=True):
        write_images(tmp_path, [frame], "{}.png", stamp)
    assert numbers(open_clip(tmp_path)) == list(range(5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda folder: (folder / "005.png").unlink(), "frame 5 is missing between 004.png and 006.png"),
        (lambda folder: shutil.copy(folder / "005.png", folder / "005 copy.png"), "twice"),
        (lambda folder: shutil.copy(folder / "005.png", folder / "005 (1).png"), r"005 \(1\).png is not numbered"),
        (lambda folder: shutil.copy(folder / "005.png", folder / "preview.png"), "preview.png is not numbered"),
    ],
)
def test_what_would_shift_labels_is_named(tmp_path, change, message):
    change(write_images(tmp_path, ramp(12)))
    with pytest.raises(UserError, match=message):
        open_clip(tmp_path)


@pytest.mark.parametrize("suffix", ["tif", "jpg", "png", "bmp"])
@pytest.mark.parametrize(("damaged", "neighbour"), [(0, 1), (4, 3)])
def test_a_cut_frame_takes_its_neighbours_pixels_and_is_named(tmp_path, suffix, damaged, neighbour):
    write_images(tmp_path / "c", noise(8), "{}." + suffix)
    expected = list(open_clip(tmp_path / "c").read(None))
    expected[damaged] = expected[neighbour]
    cut_in_half(tmp_path / "c" / f"{damaged}.{suffix}")
    clip = open_clip(tmp_path / "c")
    for _ in range(2):
        np.testing.assert_array_equal(list(clip.read(None)), expected)
    assert clip.repaired == [f"c/{damaged}.{suffix}"]


def test_a_cut_tiff_whose_directory_comes_first_is_noticed_too(tmp_path):
    for number, frame in enumerate(noise(3, (158, 238))):
        Image.fromarray(frame).save(file := io.BytesIO(), "TIFF")
        (tmp_path / f"{number}.tif").write_bytes(file.getvalue())
    cut_in_half(tmp_path / "1.tif")
    frames = list(open_clip(tmp_path).read(None))
    np.testing.assert_array_equal(frames[1], frames[0])


def test_a_clip_with_many_damaged_frames_is_refused(tmp_path):
    write_images(tmp_path, ramp(100))
    for number in (10, 20, 30):
        (tmp_path / f"{number:03}.png").write_bytes(b"")
    with pytest.raises(UserError, match=r"97 frames read of 100.*030.png"):
        list(open_clip(tmp_path).read(None))


def test_colour_is_rgb_and_paths_may_be_in_any_script(tmp_path):
    blue = np.full((16, 16, 3), (255, 0, 0), np.uint8)
    folder = tmp_path / "vidéo 監視"
    for path in (write_images(folder / "é", [blue]), write_video(folder / "ü:%03d.avi", [blue], "FFV1")):
        assert next(open_clip(path).read(None))[0, 0].tolist() == [0, 0, 255]
        assert next(open_clip(path).read(GREY))[0, 0].tolist() == [29]


def test_a_video_name_need_not_be_utf8(tmp_path):
    path = write_video(tmp_path / "a.avi", ramp(3)).rename(tmp_path / os.fsdecode(b"caf\xe9.avi"))
    assert len(list(open_clip(path).read(None))) == 3


def test_sixteen_bits_alpha_and_mixed_sizes_are_read(tmp_path):
    frames = [np.full((20, 30), 200 * 257, np.uint16), np.full((40, 10, 4), 200, np.uint8)]
    read = np.stack(list(open_clip(write_images(tmp_path, frames)).read(None)))
    assert read.shape == (2, 20, 30, 3)
    assert np.all(read == 200)


@pytest.mark.parametrize(
    ("frame", "message"), [(np.ones((8, 8), np.float32), "float32"), (np.ones((1, 20_000), np.uint8), "limit is 16384")]
)
def test_frames_without_a_range_or_of_absurd_size_are_refused(tmp_path, frame, message):
    with pytest.raises(UserError, match=message):
        open_clip(write_images(tmp_path, [frame], "{}.tif"))


@pytest.mark.parametrize("size", [(24, 32), (48, 64), (20, 27), (100, 100), (64, 32)])
@pytest.mark.parametrize("colour", [True, False])
@pytest.mark.parametrize("source", [(48, 64), (48, 64, 3)])
def test_frames_handed_in_get_the_pixels_of_frames_read(tmp_path, size, colour, source):
    shape = FrameShape(height=size[0], width=size[1], colour=colour)
    frames = noise(2, source)
    for path in (write_images(tmp_path / "f", frames, "{}.jpg"), write_video(tmp_path / "v.avi", frames)):
        clip = open_clip(path)
        read = np.stack(list(clip.read(shape)))
        assert read.shape == (2, *size, shape.channels)
        np.testing.assert_array_equal(read, [convert_frame(frame, shape) for frame in clip.read(None)])


def test_shrinking_averages_areas():
    frame = noise(1, (48, 48))[0]
    np.testing.assert_allclose(convert_frame(frame, GREY)[..., 0], frame.reshape(16, 3, 16, 3).mean((1, 3)), atol=0.51)


@pytest.mark.parametrize("frame", [np.ones((8, 8, 3)), np.ones((3, 8, 8), np.uint8), np.ones((0, 8), np.uint8), None])
def test_what_is_no_frame_is_refused(frame):
    with pytest.raises(UserError, match="uint8 RGB"):
        convert_frame(frame, GREY)


def test_clips_can_be_read_in_parts_from_several_threads(tmp_path):
    for path in (write_video(tmp_path / "v.avi", ramp(60), "FFV1"), write_images(tmp_path / "f", ramp(60))):
        clip = open_clip(path)
        with ThreadPoolExecutor(3) as pool:
            parts = pool.map(numbers, [clip] * 4, (0, 13, 31, 59), (13, 31, 59, 1000))
        assert [number for part in parts for number in part] == list(range(60))


def test_the_fingerprint_follows_contents_and_order_alone(tmp_path):
    frames = ramp(4)
    plain, renamed, backwards = (
        open_clip(write_images(tmp_path / name, order, pattern)).fingerprint
        for name, order, pattern in (
            ("a", frames, "{}.png"),
            ("b", frames, "x{:04}.png"),
            ("c", frames[::-1], "{}.png"),
        )
    )
    assert plain == renamed != backwards


def test_a_video_changed_in_place_is_examined_again(tmp_path):
    path = write_video(tmp_path / "v.avi", ramp(10))
    assert open_clip(path).length == 10
    assert open_clip(write_video(path, ramp(12))).length == 12


VARIABLE_RATE = "-vf select='lt(n,50)+not(mod(n,5))' -fps_mode vfr"


@pytest.mark.parametrize(
    ("name", "options", "length"),
    [
        *((f"plain.{suffix}", "", 100) for suffix in ("mp4", "mkv", "avi", "ts", "h264", "mpg", "flv", "wmv")),
        *((f"variable.{suffix}", VARIABLE_RATE, 60) for suffix in ("mp4", "mkv", "avi")),
        *((f"reordered.{suffix}", "-bf 2", 100) for suffix in ("avi", "mpg", "hevc")),
        ("h264.avi", "-c:v libx264", 100),
        ("packed.avi", "-c:v libxvid -bf 2", 98),
        ("vp8.webm", "-c:v libvpx", 100),
        ("live.mkv", "-live 1", 100),
        ("fragments.mp4", "-movflags frag_keyframe+empty_moov", 100),
    ],
)
def test_length_and_seeking_are_exact_whatever_the_header_says(ffmpeg, name, options, length):
    clip = open_clip(ffmpeg(name, options))
    frames = list(clip.read(None))
    assert clip.length == len(frames) == length
    assert (clip.gaps, clip.fps) == ([], 25)
    for start in (1, 23, 36, 55):
        np.testing.assert_array_equal(list(clip.read(None, start, start + 2)), frames[start : start + 2])


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "flv", "wmv"])
def test_longer_audio_is_not_taken_for_missing_frames(ffmpeg, suffix):
    source = "-f lavfi -i testsrc=s=64x48:r=25:d=4 -f lavfi -i sine=d=5"
    clip = open_clip(ffmpeg(f"a.{suffix}", source=source))
    assert clip.length in (100, 101) and clip.gaps == []  # Some formats pad the start.


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts", "mpg", "flv"])
def test_a_pause_through_which_the_sound_goes_on_is_no_damage(ffmpeg, suffix):
    source = "-f lavfi -i testsrc=s=64x48:r=25:d=4 -f lavfi -i sine=d=9"
    clip = open_clip(ffmpeg(f"a.{suffix}", "-vf setpts=N+125*trunc(N/50) -fps_mode vfr", source))
    assert (len(list(clip.read(None))), clip.gaps) == (100, [])
    assert np.diff(clip.times).max() == pytest.approx(5.04, abs=0.01)


def test_recordings_joined_end_to_end_play_on(ffmpeg):
    path = ffmpeg("a.ts", "-c:v libx264")
    path.write_bytes(2 * path.read_bytes())
    clip = open_clip(path)
    frames = list(clip.read(None))
    np.testing.assert_array_equal(frames[:100], frames[100:])
    np.testing.assert_allclose(clip.times, np.arange(200) / 25, atol=1e-5)
    assert clip.gaps == []


def test_an_avi_whose_last_frame_is_empty_is_whole(data_root):
    clip = open_clip(data_root.parent / "footage" / "empty_last_frame.avi")
    assert (len(list(clip.read(None))), clip.gaps) == (59, [])


def test_frames_hidden_by_a_lossless_cut_do_not_count(ffmpeg):
    ffmpeg("whole.mp4")
    assert open_clip(ffmpeg("cut.mp4", "-c copy", "-ss 1.32 -i whole.mp4")).length == 67


def test_a_rotated_video_is_read_upright(ffmpeg):
    plain = ffmpeg("plain.mp4")
    # The track's matrix, set by hand because FFmpeg's option for it differs between versions.
    data = plain.read_bytes()
    matrix = data.index(b"tkhd") + 44
    quarter_turn = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    plain.with_name("turned.mp4").write_bytes(data[:matrix] + quarter_turn + data[matrix + 20 :])
    turned = open_clip(plain.with_name("turned.mp4"))
    assert turned.size == (64, 48)
    np.testing.assert_array_equal(
        next(turned.read(None)), cv2.rotate(next(open_clip(plain).read(None)), cv2.ROTATE_90_CLOCKWISE)
    )


@pytest.mark.parametrize(
    ("name", "options"), [("a.avi", ""), ("a.mkv", ""), ("a.mp4", "-movflags faststart"), ("a.flv", ""), ("a.wmv", "")]
)
def test_a_video_that_ends_early_is_named_with_the_frames_read(ffmpeg, name, options):
    cut_in_half(path := ffmpeg(name, options))
    with pytest.raises(UserError, match=rf"{name} is damaged or ends early: at most [1-9][0-9] frames read"):
        list(open_clip(path).read(None))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_damage_in_the_middle_never_gives_fewer_frames_in_silence(ffmpeg, suffix):
    whole = (path := ffmpeg(f"a.{suffix}")).read_bytes()
    for start in range(len(whole) // 4, len(whole) * 5 // 8, len(whole) // 16):
        path.write_bytes(whole[:start] + bytes(1500) + whole[start + 1500 :])
        clip = open_clip(path, tolerant=True)
        assert len(list(clip.read(None))) == 100 and clip.gaps


@pytest.mark.parametrize(
    ("text", "cause"), [("", "is empty"), ("hello\n" * 999, "is not a video")], ids=["empty", "text"]
)
def test_what_is_no_video_is_named(tmp_path, text, cause):
    (tmp_path / "a.mp4").write_text(text)
    with pytest.raises(UserError, match=f"a.mp4 {cause}.*0 frames read"):
        find_clips(tmp_path)


def test_a_playlist_named_like_a_video_is_not_followed(tmp_path):
    write_video(tmp_path / "private.avi", ramp(3))
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile private.avi\n")
    with pytest.raises(UserError, match=r"a\.mp4 is not a video"):
        open_clip(tmp_path / "a.mp4")


def test_clips_are_found_at_each_level(tmp_path):
    write_images(tmp_path / "10", ramp(3))
    write_images(tmp_path / "10_gt", ramp(3))
    write_video(tmp_path / "9.AVI", ramp(4), fps=10)
    assert [(clip.name, clip.length, clip.fps) for clip in find_clips(tmp_path)] == [("9", 4, 10), ("10", 3, None)]
    assert [clip.name for path in ("10", "9.AVI") for clip in find_clips(tmp_path / path)] == ["10", "9"]
    (tmp_path / "11").mkdir()
    with pytest.raises(UserError, match="11 holds no frames"):
        open_clip(search(tmp_path).clips[-1])


def test_clips_lie_at_any_depth_under_any_suffix_and_the_rest_is_named(tmp_path):
    for day in ("monday", "tuesday"):
        write_video(tmp_path / day / "gate.avi", ramp(4))
    write_video(tmp_path / "monday" / "a.avi", ramp(4)).rename(tmp_path / "monday" / "yard.rec")
    write_images(tmp_path / "monday" / "gate_annotations", ramp(4))
    write_images(tmp_path / "face_mask", ramp(4))
    (tmp_path / "notes.txt").write_text("hello\n" * 999)
    (tmp_path / "monday" / "loop").symlink_to(tmp_path)
    found = search(tmp_path)
    assert clip_names(found.clips) == ["face_mask", "monday/gate", "monday/yard", "tuesday/gate"]
    assert found.passed_over == [tmp_path / "notes.txt"]
    names = ClipNames(clip_names(found.clips))
    assert [names.match(typed, "") for typed in ("yard", "testing\\Tuesday\\gate.avi")] == [
        "monday/yard",
        "tuesday/gate",
    ]
    with pytest.raises(UserError, match="could be any of monday/gate, tuesday/gate"):
        names.match("gate", "")


@pytest.mark.parametrize(
    "pattern", ["2026050108{:02}{:02}.png", "cam_2026-05-01_08{:02}{:02}.png", "2026-05-01 8.{}.{}.png"]
)
def test_frames_named_by_date_and_time_have_no_gap(tmp_path, pattern):
    for second, frame in enumerate(ramp(30), 45):
        write_images(tmp_path, [frame], pattern.format(*divmod(second, 60)))
    assert numbers(open_clip(tmp_path)) == list(range(30))


def test_a_folder_of_frames_with_a_stray_folder_or_video_is_not_guessed_at(tmp_path):
    write_images(tmp_path, ramp(30))
    write_video(tmp_path / "preview.avi", ramp(4))
    with pytest.raises(UserError, match=r"both 30 images and.*preview"):
        find_clips(tmp_path)


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path):
    path = encode(tmp_path / "a.mkv", street(0, 5, colour=False))
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4v\xff"))
    assert find_clips(path)[0].length == 5
