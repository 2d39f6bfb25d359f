"""The pip route. colcon reads package.xml and CMakeLists.txt instead."""

from pathlib import Path

from setuptools import find_packages, setup


def requirements(name):
    lines = Path(f"requirements/{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


setup(
    install_requires=requirements("runtime"),
    extras_require={name: requirements(name) for name in ("train", "cluster")},
    packages=[
        *find_packages(include=["metricloc", "metricloc.*"]),
        "metricloc_training",
        "metricloc_training.recipes",
        *(f"metricloc_training.{name}" for name in find_packages("training")),
    ],
    package_dir={"metricloc_training": "training", "metricloc_training.recipes": "config/recipes"},
)
