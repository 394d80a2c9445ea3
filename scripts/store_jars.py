"""Copies jars into a folder without their zip compression, so that xz can work across their entries."""

import sys
import zipfile
from pathlib import Path


def store(jar: Path, folder: Path) -> None:
    with zipfile.ZipFile(jar) as source, zipfile.ZipFile(folder / jar.name, "w") as copy:
        for entry in source.infolist():
            copy.writestr(zipfile.ZipInfo(entry.filename, entry.date_time), source.read(entry))


if __name__ == "__main__":
    destination, *jars = map(Path, sys.argv[1:])
    destination.mkdir(parents=True, exist_ok=True)
    for path in jars:
        store(path, destination)
