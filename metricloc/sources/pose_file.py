"""Pose files: CSV with a header, TUM, EuRoC and KITTI. The content tells which."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from metricloc.errors import MetriclocError
from metricloc.geometry import Pose
from metricloc.sources.pose_columns import COLUMNS, PoseColumns
from metricloc.sources.table import Row, Table, find_header, parse_table, read_text
from metricloc.sources.trajectory import Trajectory

_TUM = ["time", "x", "y", "z", "qx", "qy", "qz", "qw"]
_EUROC = ["time", "x", "y", "z", "qw", "qx", "qy", "qz"]
_KITTI = ["r11", "r12", "r13", "x", "r21", "r22", "r23", "y", "r31", "r32", "r33", "z"]
_HEAD = 2**16  # characters in which the header is looked for
_NUMERIC = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?|nan", re.IGNORECASE)


@dataclass
class PoseFile:
    """One pose for each row. Rows belong to frames by name, by time, or else by their order."""

    columns: PoseColumns
    poses: list[Pose | None]
    coordinate_frame: str | None

    @property
    def path(self) -> Path:
        return self.columns.table.path

    def trajectory(self) -> Trajectory:
        table, trajectory = self.columns.table, Trajectory()
        by_time: dict[int, Pose] = {}
        for row, pose in zip(table, self.poses, strict=True):
            if pose and by_time.setdefault(self.columns.stamp(row), pose) != pose:
                raise table.error(
                    row,
                    f"a second pose for the time {self.columns.text(row, 'time')}; "
                    "a spreadsheet may have rounded the stamps",
                )
        for stamp in sorted(by_time):
            trajectory.add(stamp, by_time[stamp])
        return trajectory


def read_pose_file(path: Path) -> PoseFile:
    text = read_text(path)
    bare = None if _names_columns(text) else _bare_numbers(path, text)
    table = bare or parse_table(path, text, COLUMNS)
    columns = PoseColumns(table)
    if not table.rows:
        raise MetriclocError(f"{path}: the file has a header but no poses")
    if table.columns == _KITTI:
        poses = [_kitti_pose(table, row) for row in table]
    else:
        poses = [columns.pose(row) for row in table]
    return PoseFile(columns, poses, columns.coordinate_frame() if any(poses) else None)


def _names_columns(text: str) -> bool:
    """EuRoC's and TUM's headers are comments, but a comment in prose is no header."""
    header = find_header(text[:_HEAD].splitlines(), COLUMNS)
    if header is None or (header.is_comment and header.names[0] not in COLUMNS):
        return False
    meanings = {COLUMNS[name][0] for name in header.names if name in COLUMNS}
    return not meanings.isdisjoint({"x", "qw", "latitude"}) and len(meanings) > 1


def _bare_numbers(path: Path, text: str) -> Table | None:
    """The table of a TUM, KITTI or EuRoC file that has no header, or None if it is not one."""
    table, width = None, 0
    for number, line in enumerate(text.splitlines(), 1):
        if not (content := line.partition("#")[0].strip().strip(",;")):
            continue
        commas = ";" not in content and bool(re.search(r",\s|^\S*$", content))
        cells = [c.strip('"') for c in re.split(r"\s*,\s*" if commas else r"[;\s]+", content)]
        if table is None:
            if not _NUMERIC.fullmatch(cells[0]):  # a title, or a header of unknown names
                width = len(cells)
                continue
            columns = _layout(path, number, cells, listed=commas or ";" in content)
            if columns is None or width == len(cells):
                return None
            table, width = Table(path, columns, [], "," if commas else ";"), len(cells)
        row = Row(zip(table.columns, cells, strict=False))
        row.line = number
        if len(cells) != width:
            raise table.error(row, f"{len(cells)} values, where the first pose has {width}")
        table.rows.append(row)
    return table


def _layout(path: Path, line: int, cells: list[str], *, listed: bool) -> list[str] | None:
    """`listed` is for values parted by commas or semicolons, which TUM's are not."""
    if listed and len(cells) >= len(_EUROC) and re.fullmatch(r"\d{18,19}", cells[0]):
        return _EUROC
    if len(cells) == len(_KITTI):
        return _KITTI
    if len(cells) == len(_TUM) and listed:
        raise MetriclocError(
            f"{path}, line {line}: the quaternion could be xyzw (TUM) or wxyz (EuRoC); "
            f"add a header such as {','.join(_TUM)}"
        )
    return _TUM if len(cells) == len(_TUM) else None


def _kitti_pose(table: Table, row: Row) -> Pose | None:
    matrix = np.array([table.number(row, name) for name in _KITTI], float).reshape(3, 4)
    if np.isnan(matrix).any():
        return None
    turn = matrix[:, :3]
    if np.abs(turn @ turn.T - np.eye(3)).max() > 0.05 or np.linalg.det(turn) < 0:
        raise table.error(row, "twelve values, but not the 3 x 4 pose matrix of a KITTI file")
    return Pose.of(matrix[:, 3], Rotation.from_matrix(turn))
