"""usage: finish_wheel.py CONDA_PREFIX UNPACKED_WHEEL

Makes the programs look for libraries in the wheel alone, and adds the licences of all that it bundles.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

# The packages whose code is in the programs themselves.
COMPILED_IN = {"cereal", "cli11", "gcc_impl_linux-64", "nlohmann_json", "packaging", "tomlplusplus", "xxhash"}


def set_search_paths(data: Path, bundle: Path) -> None:
    """As DT_RPATH, since the LD_LIBRARY_PATH of a sample reaches the helpers too."""
    for file in data.rglob("*"):
        if not file.is_file() or not file.read_bytes().startswith(b"\x7fELF"):
            continue
        needed = subprocess.check_output(["patchelf", "--print-needed", file], text=True).split()
        if any((bundle / name).exists() for name in needed):
            path = "$ORIGIN/" + os.path.relpath(bundle, file.parent)
            subprocess.run(["patchelf", "--force-rpath", "--set-rpath", path, file], check=True)
        else:
            subprocess.run(["patchelf", "--remove-rpath", file], check=True)


def add_licences(prefix: Path, bundle: Path, target: Path) -> None:
    libraries = {f"lib/{file.name}" for file in bundle.iterdir()}
    lines = []
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] in COMPILED_IN or not libraries.isdisjoint(package["files"]):
            libraries -= set(package["files"])
            source = Path(package["link"]["source"])
            texts = [*source.glob("info/licenses/**/*"), *(prefix / f for f in package["files"] if "/licenses/" in f)]
            if not texts:
                sys.exit(f"{package['name']} has no licence file")
            (target / package["name"]).mkdir(parents=True)
            for text in filter(Path.is_file, texts):
                shutil.copy(text, target / package["name"])
            lines.append(f"{package['name']} {package['version']} (build {package['build']}): {package['license']}\n")
    if libraries:
        sys.exit(f"these come from no package of {prefix}: {', '.join(sorted(libraries))}")
    heading = "This wheel holds code of these packages of conda-forge, whose recipes name their sources:\n\n"
    (target / "README").write_text(heading + "".join(lines))


def main() -> None:
    prefix, wheel = map(Path, sys.argv[1:])
    (data,) = wheel.glob("*.data/data")
    (metadata,) = wheel.glob("*.dist-info")
    if not (data / "libexec/sample-runner/unwind").exists():
        sys.exit("the wheel was built without libdw, so it would take no stacks")
    set_search_paths(data, data / "lib/sample-runner")
    add_licences(prefix, data / "lib/sample-runner", metadata / "licenses")


main()
