"""Runs `./gradlew centralBundle` with a throwaway key, and checks the zip as the portal would.

Arguments go to Gradle, such as -Plibraries=host or -Pprebuilt=FOLDER. It needs `gpg`. The zip is
deleted, and build/central keeps its files as a Maven folder.
"""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

ROOT = Path(__file__).resolve().parents[2]
PASSWORD = "throwaway"
# Each required property but the key, its value, and where a POM must have it.
FACTS = [
    ("developerName", "Throwaway", "developers/developer/name"),
    ("developerEmail", "throwaway@example.invalid", "developers/developer/email"),
    ("projectUrl", "https://example.invalid/project", "url"),
    ("scmUrl", "https://example.invalid/tree", "scm/url"),
    ("scmConnection", "scm:git:https://example.invalid/clone.git", "scm/connection"),
]
FILLED = ["name", "description", "licenses/license/name", "licenses/license/url"]
NATIVE = "dev/tandem/internal/native/"


def gpg(home: Path, *arguments: str | Path) -> str:
    command = ["gpg", "--homedir", str(home), "--batch", "--quiet", "--pinentry-mode", "loopback"]
    command += ["--passphrase", PASSWORD, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def gradle(properties: dict[str, str]) -> subprocess.CompletedProcess[str]:
    # An empty value hides the user's own, so a real key is never used.
    hidden = dict.fromkeys(["signingKey", "signingKeyId", *(name for name, _, _ in FACTS)], "")
    given = {f"ORG_GRADLE_PROJECT_{name}": value for name, value in (hidden | properties).items()}
    variables = os.environ | given
    command = [str(ROOT / "gradlew"), "--console=plain", "centralBundle", *sys.argv[1:]]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


def check_refusal(properties: dict[str, str], messages: list[str]) -> None:
    result = gradle(properties)
    assert result.returncode != 0 and "> Task" not in result.stdout, result.stdout
    assert all(message in result.stderr for message in messages), result.stderr


def field(element: ElementTree.Element, path: str) -> str:
    return element.findtext("{*}" + path.replace("/", "/{*}")) or ""


def check_proofs(files: set[Path], home: Path) -> None:
    """Each file has a signature and two checksums, and nothing else is there."""
    proved = {file for file in files if file.suffix in (".pom", ".jar", ".module")}
    endings = ["", ".asc", ".md5", ".sha1"]
    expected = {Path(f"{file}{ending}") for file in proved for ending in endings}
    assert files == expected, files ^ expected
    for file in proved:
        gpg(home, "--verify", f"{file}.asc", file)
        for kind in ("md5", "sha1"):
            digest = hashlib.new(kind, file.read_bytes()).hexdigest()
            assert Path(f"{file}.{kind}").read_text() == digest, f"{file}.{kind}"


def check_component(pom_file: Path, folder: Path) -> None:
    pom = ElementTree.parse(pom_file).getroot()
    group, artifact, version = (field(pom, name) for name in ("groupId", "artifactId", "version"))
    stem = folder.joinpath(*group.split("."), artifact, version, f"{artifact}-{version}")
    assert pom_file == Path(f"{stem}.pom")
    assert all(field(pom, path) for path in FILLED), pom_file
    assert all(field(pom, path) == value for _, value, path in FACTS), pom_file
    if field(pom, "packaging") != "pom":
        assert all(Path(f"{stem}{end}.jar").is_file() for end in ("", "-sources", "-javadoc")), stem
    for dependency in pom.iterfind(".//{*}dependency"):
        name, wanted = field(dependency, "artifactId"), field(dependency, "version")
        if name.startswith("tandem"):
            assert (field(dependency, "groupId"), wanted) == (group, version), pom_file
            jar = "-".join(filter(None, [name, version, field(dependency, "classifier")])) + ".jar"
            assert (stem.parents[2] / name / version / jar).is_file(), f"{pom_file} names {jar}"


def check_bom(folder: Path) -> None:
    [bom] = folder.rglob("tandem-bom-*.pom")
    listed = ElementTree.parse(bom).iterfind(".//{*}dependency")
    jars = [jar for jar in folder.rglob("*.jar") if not re.search("-(sources|javadoc)$", jar.stem)]
    assert len({(field(d, "artifactId"), field(d, "classifier")) for d in listed}) == len(jars)


def platforms(folder: Path, version: str) -> list[str]:
    [core] = folder.rglob(f"tandem-{version}.jar")
    with ZipFile(core) as jar:
        indexes = [name for name in jar.namelist() if re.fullmatch(NATIVE + r".+/index\.txt", name)]
    return [Path(name).parent.name for name in indexes]


def check(home: Path, folder: Path) -> None:
    gpg(home, "--quick-generate-key", "Throwaway <throwaway@example.invalid>", "rsa2048", "sign")
    key = gpg(home, "--armor", "--export-secret-keys")
    facts = {name: value for name, value, _ in FACTS}
    check_refusal({}, [f"{name} is missing" for name in ["signingKey", *facts]])
    wrong = {"signingKey": key, "signingPassword": "wrong", "scmConnection": "clone.git"}
    check_refusal(facts | wrong, ["that signingPassword opens", 'scmConnection is "clone.git"'])

    result = gradle(facts | {"signingKey": key, "signingPassword": PASSWORD})
    written = re.search(r"(?m)^Wrote (.+tandem-(.+)-central\.zip)$", result.stdout)
    assert result.returncode == 0 and written, result.stdout + result.stderr
    with ZipFile(written[1]) as bundle:
        bundle.extractall(folder)
    size = Path(written[1]).stat().st_size
    Path(written[1]).unlink()

    assert size < 1_000_000_000, "the portal takes less than 1 GB"
    files = {path for path in folder.rglob("*") if path.is_file()}
    check_proofs(files, home)
    for pom in folder.rglob("*.pom"):
        check_component(pom, folder)
    check_bom(folder)
    served = ", ".join(platforms(folder, written[2]))
    print(f"The bundle is sound: {len(files)} files, {size / 1e6:.1f} MB, for {served}")


def main() -> None:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        try:
            check(Path(home), Path(folder))
        finally:
            subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=False)


if __name__ == "__main__":
    main()
