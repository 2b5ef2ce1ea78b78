"""Writes the rated snippets of film reviews in vaderSentiment's source package to a file.

The package is by C. J. Hutto, under the MIT licence. pip checks its digest, and installs nothing.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import IO

VERSION = "3.3.2"
SHA_256 = "5d7c06e027fc8b99238edb0d53d970cf97066ef97654009890b83703849632f9"
RESOURCES = f"vaderSentiment-{VERSION}/additional_resources/hutto_ICWSM_2014.tar.gz"
SNIPPETS = "hutto_ICWSM_2014/movieReviewSnippets_GroundTruth.txt"


def member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    return archive.extractfile(name) or sys.exit(f"{name} is not a file")


def fetch(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        folder = Path(name)
        pins = folder / "requirements.txt"
        pins.write_text(f"vaderSentiment=={VERSION} --hash=sha256:{SHA_256}\n")
        options = ["--quiet", "--no-deps", "--no-binary=vaderSentiment", "--require-hashes"]
        pip = [sys.executable, "-m", "pip", "download", *options, "-r", str(pins), "-d", name]
        if subprocess.run(pip).returncode:
            sys.exit(f"pip could not download vaderSentiment {VERSION}; see its messages above.")
        with (
            tarfile.open(next(folder.glob("*.tar.gz"))) as package,
            tarfile.open(fileobj=member(package, RESOURCES)) as resources,
        ):
            whole = folder / target.name
            whole.write_bytes(member(resources, SNIPPETS).read())
        whole.replace(target)


if __name__ == "__main__":
    fetch(Path(sys.argv[1]))
