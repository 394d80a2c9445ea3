"""Writes poms and jars into a Maven repository, and fails if a pom names an artifact of ours that is not there."""

import argparse
import hashlib
import re
import shutil
import sys
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path

GROUP = "nd4jrs"
CHECKSUMS = ("md5", "sha1", "sha256")


class Pom:
    def __init__(self, text: str) -> None:
        self.text = text
        self.root = ET.fromstring(text)
        self.artifact = self.root.findtext("{*}artifactId", "")
        self.version = self.root.findtext("{*}version") or self.root.findtext("{*}parent/{*}version", "")
        self.properties = {item.tag.split("}")[-1]: item.text or "" for item in self.root.findall("{*}properties/*")}
        self.properties["project.version"] = self.version

    def needs(self) -> Iterator[Path]:
        """The files of ours that a build tool will ask for on account of this pom."""
        if self.root.findtext("{*}packaging", "jar") == "jar":
            yield location(self.artifact, self.version, ".jar")
        for element in self.root.findall("{*}parent") + self.root.findall(".//{*}dependency"):
            fields = ("groupId", "artifactId", "version", "classifier")
            group, artifact, version, classifier = (self.expand(element.findtext("{*}" + name, "")) for name in fields)
            if group == GROUP:
                yield location(artifact, version, ".pom")
                if not element.tag.endswith("parent"):
                    yield location(artifact, version, f"-{classifier}.jar" if classifier else ".jar")

    def expand(self, text: str) -> str:
        return re.sub(r"\$\{(.*?)\}", lambda match: self.properties.get(match[1], match[0]), text)


def location(artifact: str, version: str, ending: str) -> Path:
    return Path(GROUP, artifact, version, f"{artifact}-{version}{ending}")


def for_platforms(text: str, platforms: list[str]) -> str:
    """Drops the dependencies on natives of any other platform."""

    def keep(dependency: re.Match[str]) -> str:
        natives = re.search(r"\$\{natives\.(.*?)\}", dependency[0])
        return dependency[0] if natives is None or natives[1] in platforms else ""

    return re.sub(r" *<dependency>.*?</dependency>\n", keep, text, flags=re.DOTALL)


def metadata(pom: Pom, folder: Path) -> str:
    versions = "".join(f"<version>{path.name}</version>" for path in sorted(folder.iterdir()) if path.is_dir())
    return (
        f"<metadata><groupId>{GROUP}</groupId><artifactId>{pom.artifact}</artifactId>"
        f"<versioning><release>{pom.version}</release><versions>{versions}</versions></versioning></metadata>\n"
    )


def write(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    for name in CHECKSUMS:
        Path(f"{path}.{name}").write_text(hashlib.new(name, content).hexdigest())


def publish(poms: list[Pom], jars: Path, repository: Path) -> None:
    files: dict[Path, bytes] = {}
    for pom in poms:
        files[location(pom.artifact, pom.version, ".pom")] = pom.text.encode()
        for jar in jars.glob(f"{pom.artifact}-{pom.version}*.jar"):
            files[Path(GROUP, pom.artifact, pom.version, jar.name)] = jar.read_bytes()
    missing = [f"{pom.artifact} names {path.name}" for pom in poms for path in pom.needs() if path not in files]
    if missing:
        sys.exit("Nothing was written, as some artifacts are not there:\n  " + "\n  ".join(missing))

    for folder in {repository / path.parent for path in files}:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    for path, content in files.items():
        write(repository / path, content)
    for pom in poms:
        folder = repository / GROUP / pom.artifact
        write(folder / "maven-metadata.xml", metadata(pom, folder).encode())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--poms", type=Path, nargs="+", required=True)
    parser.add_argument("--jars", type=Path, required=True, help="a folder of jars under their Maven names")
    parser.add_argument("--into", type=Path, required=True, help="the repository")
    parser.add_argument("--platforms", nargs="+", required=True, help="those that the poms are to name")
    options = parser.parse_args()
    texts = [for_platforms(path.read_text(), options.platforms) for path in options.poms]
    publish([Pom(text) for text in texts], options.jars, options.into)
