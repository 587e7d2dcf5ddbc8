import json
from pathlib import Path

import pytest

from deftouch.core.errors import DeftouchError
from deftouch.data.parts import parse_part, read_part

PEG = 'kind = "insert"\ndiameter_mm = 8\ndepth_mm = 25\nclearance_mm = 0.5\n'
PLUG = PEG.replace("diameter_mm = 8", "profile_mm = [[0, 0], [12, 0], [12, 4], [0, 4]]")
NUT = 'kind = "thread"\ndiameter_mm = 10\npitch_mm = 1.5\n'
GEAR = 'kind = "gear"\nmodule_mm = 1\nteeth = 30\n'
MESHES = 'held_mesh = "a.stl"\nfixed_mesh = "b.stl"\nmesh_units = "mm"\n'


def read(tmp_path, text):
    (tmp_path / "part.toml").write_text(text, "utf-8")
    return read_part(tmp_path / "part.toml")


@pytest.mark.parametrize("text", [PEG, PLUG, NUT, GEAR])
def test_a_part_survives_a_contract_and_a_windows_editor(tmp_path, text):
    part = read(tmp_path, text)
    assert parse_part(json.loads(json.dumps(part.as_table())), tmp_path) == part
    assert read(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == part


def test_cad_files_of_the_same_name_stay_apart_in_a_bundle(tmp_path):
    part = read(tmp_path, 'kind = "insert"\n' + MESHES.replace("a.stl", "x/b.stl"))
    assert part.files() == {"held_mesh.stl": tmp_path / "x/b.stl", "fixed_mesh.stl": tmp_path / "b.stl"}
    assert parse_part(part.as_table(), Path("kept")).held_mesh == Path("kept/held_mesh.stl")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (PEG.replace("insert", "rivet"), "Unknown kind"),
        (PEG.replace('kind = "insert"', ""), "add kind"),
        (PEG.replace("diameter_mm", "diameter"), "Unknown key"),
        (PEG.replace("depth_mm = 25", ""), "add depth_mm"),
        (PEG.replace("8", '"8"'), "must be a number"),
        (PEG.replace("8", "true"), "must be a number"),
        (PEG.replace("0.5", "nan"), "must be a number"),
        (PEG.replace("8", "0.008"), "diameter_mm must be between"),
        (PEG.replace("0.5", "-0.1"), "cannot go in"),
        (PEG + "mating_force_n = 35", "set max_force_n to 59"),
        (PEG + "profile_mm = [[0, 0], [9, 0], [0, 9]]", "either"),
        (PLUG.replace("[12, 0], [12, 4]", "[12, 4], [12, 0]"), "crosses itself"),
        (PLUG.replace("[12, 0]", "[12]"), r"list of \[x, y\] points"),
        (PLUG.replace("12", "0.012").replace("4", "0.004"), "width of profile_mm"),
        (PLUG + "chamfer_mm = 2", "chamfer_mm must be between 0 and 1.8"),
        (NUT.replace("1.5", "0.0015"), "pitch_mm must be between"),
        (NUT + "depth_mm = 3", "Unknown key"),
        (GEAR.replace("30", "30.5"), "whole number"),
        (GEAR + "neighbour_teeth = [5, 40]", "teeth must be between"),
        (GEAR + MESHES, "by its sizes"),
        ('kind = "insert"\naxis = [0, 0, 0]\n' + MESHES, "must point somewhere"),
        ('kind = "insert"\nseated_wxyz = [0, 0, 90, 0]\n' + MESHES, "length of seated_wxyz"),
        ("kind = insert", "line 1"),
    ],
)
def test_a_bad_part_file_is_refused_with_the_cause(tmp_path, text, reason):
    with pytest.raises(DeftouchError, match=reason):
        read(tmp_path, text)
