from pathlib import Path

import numpy as np
import pytest
import torch

import surefoot

BREADTH_FIRST = [
    0,
    6,
    12,
    1,
    7,
    13,
    2,
    8,
    14,
    3,
    9,
    15,
    22,
    4,
    10,
    16,
    23,
    5,
    11,
    17,
    24,
    18,
    25,
    19,
    26,
    20,
    27,
    21,
    28,
]
FLIP = "motions/unilab_npz/flip_from_wall_104__A304.npz"


@pytest.fixture
def convert(cli):
    def run(source, *flags):
        status, _, error = cli("motion", "convert", source, "out.npz", *flags)
        assert status == 0, error
        return dict(np.load("out.npz"))

    return run


@pytest.fixture
def clip(convert):
    return convert("steps")


@pytest.fixture
def rows(clip):
    return np.hstack(
        [clip["body_pos_w"][:, 0], np.roll(clip["body_quat_w"][:, 0], -1, 1), clip["joint_pos"]]
    )[40:80]


def text(rows, delimiter=","):
    return "".join(delimiter.join(f"{value:.6f}" for value in row) + "\n" for row in rows)


def test_the_jazz_walk_csv_reproduces_its_mjlab_npz(convert, data):
    ours = convert(data / "motions/csv36/J_ShortDance16_JazzWalk.csv", "--fps=60", "--out-fps=60")
    theirs = np.load(data / "motions/mjlab_npz/J_ShortDance16_JazzWalk.npz")
    assert abs(ours["body_pos_w"] - theirs["body_pos_w"]).max() < 0.002
    for key in theirs:
        assert np.sqrt(np.mean((ours[key] - theirs[key]) ** 2)) < 0.05, key


def test_every_public_clip_loads_with_velocities_that_agree_with_its_poses(convert, data):
    paths = [path for path in data.glob("motions/*/*") if path.suffix in (".csv", ".npz")]
    assert len(paths) >= 8
    for path in paths:
        clip = convert(path, *["--fps=30"] * (path.suffix == ".csv"))
        assert (
            np.sqrt(np.mean((np.gradient(clip["body_pos_w"], 0.02, axis=0) - clip["body_lin_vel_w"]) ** 2))
            < 0.1
        ), path
        assert (
            abs(clip["body_ang_vel_w"][:, 0]).max() < 30 and 0.6 < np.median(clip["body_pos_w"][:, 0, 2]) < 1
        ), path


def test_breadth_first_files_and_shuffled_names_give_the_same_clip(convert, clip):
    bodies, arrays = [0, *np.add(BREADTH_FIRST, 1)], [key for key in clip if key.endswith("_w")]
    reordered = {
        "fps": 50,
        "joint_pos": clip["joint_pos"][:, BREADTH_FIRST],
        **{key: clip[key][:, bodies] for key in arrays},
    }
    np.savez("unnamed.npz", **reordered)
    np.savez(
        "named.npz",
        **clip | {"joint_pos": clip["joint_pos"][:, ::-1], "joint_names": clip["joint_names"][::-1]},
    )
    for name in ("unnamed.npz", "named.npz"):
        assert np.allclose(convert(name)["joint_pos"], clip["joint_pos"], atol=1e-6)


def test_the_stored_frame_rate_is_read_and_sign_flips_do_not_matter(convert, clip):
    flips = np.random.default_rng(0).choice([-1, 1], (len(clip["joint_pos"]), 1, 1))
    np.savez("slow.npz", **clip | {"fps": 25, "body_quat_w": clip["body_quat_w"] * flips})
    slow = convert("slow.npz")
    assert (
        np.allclose(slow["joint_pos"][::2], clip["joint_pos"], atol=1e-6)
        and abs(slow["body_ang_vel_w"][:, 0]).max() < 0.01
    )


def test_a_csv_from_a_spreadsheet_reads_like_the_clean_one(convert, clip, rows):
    header, names = "x,y,z,qx,qy,qz,qw,", [*clip["joint_names"]]
    saved = [
        text(rows).encode("utf-8-sig"),
        (header + ",".join(names) + "\n" + text(rows)).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        (text(rows, ";").replace(".", ",") + ";" * 35 + "\n").encode(),
        ("sep=;\n" + text(rows, ";").replace("\n", ";\n")).encode(),
        text(rows, "\t").replace("\n", "\r").encode(),
        (",".join(map(str, range(36))) + "\n" + text(rows)).encode(),
        (
            "x,y,z,qw,qx,qy,qz,"
            + ",".join(names[::-1])
            + "\n"
            + text(rows[:, [0, 1, 2, 6, 3, 4, 5, *range(35, 6, -1)]])
        ).encode(),
    ]
    Path("clean.csv").write_text(text(rows))
    clean = convert("clean.csv", "--fps=30")["body_pos_w"]
    for index, content in enumerate(saved):
        Path("saved.csv").write_bytes(content)
        assert np.array_equal(convert("saved.csv", "--fps=30")["body_pos_w"], clean), index


def test_a_bad_csv_gets_its_cause_and_row(refused, rows):
    def changed(row, column, value):
        copy = rows.copy()
        copy[row, column] = value
        return text(copy)

    cases = {
        "row 1: the root is far too high; lengths must be in metres": text(rows * np.r_[[100] * 3, [1] * 33]),
        "row 1: joints must be in radians": text(rows * np.r_[[1] * 7, [57.3] * 29]),
        "row 1 has 19 columns, not 36": text(rows[:, :19]),
        "row 7: a value is NaN": changed(6, 20, np.nan),
        "row 3: left_knee_joint is far outside its range": changed(2, 10, -1.5),
        "row 4: the root's rotation is not a unit quaternion": changed(3, 6, 0),
        "row 2, column 1: '#N/A' is not a number": changed(1, 0, 9).replace("9.000000", "#N/A"),
        "BONES-SEED": "Frame," + ",".join("c" * 35) + "\n" + text(rows),
    }
    for message, content in cases.items():
        Path("bad.csv").write_text(content)
        assert message in refused("motion", "convert", "bad.csv", "new.npz", "--fps=30")
    Path("bad.csv").write_text(text(rows))
    assert "as in --fps 30" in refused("motion", "info", "bad.csv")
    assert "as in task.motion_fps=30" in refused("check", "--task=g1_motion_tracking", "task.motion=bad.csv")
    assert not Path("new.npz").exists()


def test_a_bad_npz_gets_its_cause(refused, clip, monkeypatch):
    unnamed = {key: value for key, value in clip.items() if "names" not in key}
    cases = {
        "pickled objects": clip | {"joint_names": np.array([{}], object)},
        "has 23 joints and the robot has 29": unnamed | {"joint_pos": clip["joint_pos"][:, :23]},
        "in any known joint order": unnamed | {"joint_pos": clip["joint_pos"][:, ::-1]},
        "its quaternions are not wxyz": clip | {"body_quat_w": np.roll(clip["body_quat_w"], -1, 2)},
        "metres, not centimetres": clip | {"body_pos_w": 100 * clip["body_pos_w"]},
        "not a motion in a known format": {"weights": np.ones(3)},
    }
    for message, arrays in cases.items():
        np.savez("bad.npz", **arrays)
        assert message in refused("motion", "info", "bad.npz")
    Path("bad.npz").write_bytes(Path("out.npz").read_bytes()[:9000])
    assert "truncated" in refused("motion", "info", "bad.npz")
    np.savez_compressed("bad.npz", joint_pos=np.zeros(10**6))
    monkeypatch.setattr("surefoot.scene.motion.library.LIMIT_MB", 1)
    assert "unpacks to more than the limit" in refused("motion", "info", "bad.npz")


def test_the_default_clip_takes_real_steps(clip):
    feet = clip["body_pos_w"][:, [6, 12]]
    lifted = feet[..., 2] > feet[0, :, 2] + 0.002
    assert (np.diff(lifted.astype(int), axis=0) == 1).sum() >= 4 and not lifted.all(1).any()
    assert clip["body_pos_w"][-1, 0, 0] - clip["body_pos_w"][0, 0, 0] > 1
    assert (
        np.linalg.norm(clip["body_lin_vel_w"][:, [6, 12]], axis=2).min(1).max() < 0.05
    )  # one foot is always planted
    # Holding any one pose in its starting place misses the gate's 0.5 m.
    assert np.linalg.norm(clip["body_pos_w"][:, 15] - clip["body_pos_w"][0, 15], axis=1).mean() > 0.5


def test_each_clip_of_a_folder_ends_in_a_truncation(clip):
    Path("clips").mkdir()
    for name, count in (("a", 5), ("b", 8)):
        np.savez(
            f"clips/{name}.npz",
            **{key: value[:count] if value.ndim > 1 else value for key, value in clip.items()},
        )
    env = surefoot.make("g1_motion_tracking", "mujoco", 32, overrides={"task.motion": "clips"})
    env.reset()
    seen = set()
    for _ in range(20):
        frame = env.buffers["state.clip_start"] + env.buffers["episode_step"]
        step = env.step(torch.zeros(32, 29))
        assert torch.equal(step.truncated, (frame == 3) | (frame == 11)) and not step.terminated.any()
        seen |= {*frame.tolist()}
    assert seen == {*range(4), *range(5, 12)}


def test_starts_gather_where_episodes_fail():
    env = surefoot.make(
        "g1_motion_tracking", "mujoco", 200, overrides={"task.curricula.hard_segments.lead": 0}
    )
    env.reset()
    bins = env.buffers["table.motion.bin"]
    assert (bins[env.buffers["state.clip_start"]] == 2).float().mean() < 0.4
    env.backend.qpos[bins[env.buffers["state.clip_start"] + 1] == 2, 2] += 1
    assert env.step(torch.zeros(200, 29)).terminated.any()
    env.reset()
    assert 0.65 < (bins[env.buffers["state.clip_start"]] == 2).float().mean() < 0.9


def test_the_wall_flip_asks_for_its_clip_and_reports_a_wall_in_its_way(cli, refused, data):
    check = ["check", "--task=g1_wall_flip_tracking"]
    assert "pass task.motion=" in refused(*check)
    assert cli(*check, f"task.motion={data / FLIP}")[::2] == (0, "")
    warning = cli(*check, f"task.motion={data / FLIP}", "task.boxes.wall.pos=[0,1.45,1]")[2]
    assert warning.count("\n") == 1 and "through the wall in frames 6" in warning and " cm" in warning
