"""Writes a dataset as the plainest logs that a robot might keep. Usage: python write_logs.py DATASET NEW_FOLDER"""

import sys
from pathlib import Path

import numpy as np

import deftouch

COLUMNS = "t,x,y,z,qw,qx,qy,qz,fx,fy,fz,tx,ty,tz"

dataset, folder = map(Path, sys.argv[1:])
if folder.exists() or not dataset.exists():
    sys.exit("Give a dataset that exists, and a folder that does not.")
folder.mkdir(parents=True)
for number, episode in enumerate(deftouch.read_all(dataset)):
    pose, wrench = episode.streams["pose"], episode.streams["wrench"]
    rows = np.column_stack([pose.time, pose.values, wrench.values])
    np.savetxt(folder / f"log_{number:04d}.csv", rows, "%.6f", ",", header=COLUMNS, comments="")
