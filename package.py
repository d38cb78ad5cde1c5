"""package.py BUILD FOLDER: makes a Debian package of what a meson build installs, and prints its path."""

import email.utils
import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# The libraries that Heddle opens with dlopen and can do without, which dpkg-shlibdeps cannot see.
RECOMMENDS = {"libdw.so.1": "libdw1", "libedit.so.2": "libedit2", "libstdc++.so.6": "libstdc++6"}
DESCRIPTION = """run, check, debug and profile CUDA programs on a CPU
 Heddle runs unmodified CUDA programs without a GPU, by interpreting their PTX.
 It finds memory errors and races, steps through kernels forwards and
 backwards, and profiles their memory traffic.
 .
 This package has the heddle command, and the C library with its header."""
# Python writes its cache beside the adapter when root runs it.
BEFORE_REMOVAL = '#!/bin/sh\nset -e\nrm -rf "$DPKG_ROOT/{}/__pycache__"\n'

LINTIAN_OVERRIDES = """# The command, the library and its header are one small package.
heddle: package-name-doesnt-match-sonames
heddle: link-to-shared-library-in-wrong-package
"""


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(f"package: {command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def compress(path: Path) -> None:
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    path.unlink()


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def maintainer() -> str:
    """Whoever builds the package may sign it, with the variables that Debian's own tools read."""
    name, address = os.getenv("DEBFULLNAME", "The Heddle authors"), os.getenv("DEBEMAIL")
    return f"{name} <{address}>" if address and "<" not in address else address or name


def stage(build: Path, scratch: Path, root: Path) -> None:
    """Heddle is relocatable, so any prefix can become /usr."""
    options = json.loads((build / "meson-info/intro-buildoptions.json").read_text())
    prefix = next(option["value"] for option in options if option["name"] == "prefix")
    output_of("meson", "install", "-C", build, "--no-rebuild", "--destdir", scratch)
    root.mkdir(parents=True)
    (scratch / prefix.lstrip("/")).rename(root / "usr")
    if files_in(scratch):
        sys.exit("package: the build installs files outside its prefix; configure it with relative folders")
    (root / "usr/share/zsh/site-functions").rename(root / "usr/share/zsh/vendor-completions")
    compress(root / "usr/share/man/man1/heddle.1")


def prepare_binaries(root: Path) -> str:
    """Strips them, and returns the packages that they need."""
    binaries = [path for path in files_in(root) if path.read_bytes().startswith(b"\x7fELF")]
    output_of("strip", "--strip-unneeded", "--remove-section=.comment", *binaries)
    for path in binaries:
        path.chmod(0o755 if path.parent.name == "bin" else 0o644)
    write(root.parent / "control", "Source: heddle\n\nPackage: heddle\nArchitecture: any\n")
    return output_of("dpkg-shlibdeps", "-O", *binaries, cwd=root.parent.parent).partition("=")[2]


def add_notices(folder: Path, version: str, depends: str) -> None:
    notice = (ROOT / "LICENSE").read_text()
    if "libffi" not in depends:
        notice += "\nHeddle has a copy of libffi linked in. Its terms are in copyright.libffi.\n"
        shutil.copyfile("/usr/share/doc/libffi-dev/copyright", folder / "copyright.libffi")
    write(folder / "copyright", notice)
    epoch = os.getenv("SOURCE_DATE_EPOCH")
    signature = f"{maintainer()}  {email.utils.formatdate(int(epoch) if epoch else None)}"
    entry = f"heddle ({version}) unstable; urgency=medium\n\n  * Heddle {version}.\n\n -- {signature}\n"
    write(folder / "changelog", entry)
    compress(folder / "changelog")


def add_control_files(root: Path, version: str, architecture: str, depends: str) -> None:
    files = files_in(root)
    fields = {
        "Package": "heddle",
        "Version": version,
        "Architecture": architecture,
        "Maintainer": maintainer(),
        "Installed-Size": sum(path.stat().st_size // 1024 + 1 for path in files),
        "Depends": depends,
        "Recommends": ", ".join(RECOMMENDS.values()),
        "Section": "devel",
        "Priority": "optional",
        "Description": DESCRIPTION,
    }
    sums = (f"{hashlib.md5(path.read_bytes()).hexdigest()}  {path.relative_to(root)}\n" for path in files)
    adapter = next(path for path in files if path.name == "heddle_numba.py")
    for name, text in {
        "control": "".join(f"{name}: {value}\n" for name, value in fields.items()),
        "md5sums": "".join(sums),
        # Only the C library: nothing may come to depend on this package for libcuda.so.1.
        "shlibs": f"libheddle 1 heddle (>= {version})\n",
        "triggers": "activate-noawait ldconfig\n",
        "prerm": BEFORE_REMOVAL.format(adapter.parent.relative_to(root)),
    }.items():
        write(root / "DEBIAN" / name, text)
    (root / "DEBIAN/prerm").chmod(0o755)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    build, output = map(Path, sys.argv[1:])
    os.umask(0o022)
    version = json.loads((build / "meson-info/intro-projectinfo.json").read_text())["version"]
    architecture = output_of("dpkg", "--print-architecture")
    package = output / f"heddle_{version}_{architecture}.deb"
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder) / "debian/heddle"
        stage(build, Path(folder) / "installed", root)
        (root / "DEBIAN").mkdir()
        depends = prepare_binaries(root)
        add_notices(root / "usr/share/doc/heddle", version, depends)
        write(root / "usr/share/lintian/overrides/heddle", LINTIAN_OVERRIDES)
        add_control_files(root, version, architecture, depends)
        output_of("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, package)
    print(package)


if __name__ == "__main__":
    main()
