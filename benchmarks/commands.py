"""Time and peak memory of `rotr` on small and large inputs, and the library's warm latency.

python benchmarks/commands.py
"""

import dataclasses
import os
import tempfile
from pathlib import Path

from made_up_traffic import crowd, write_long_csv
from measure import best_seconds, run_command

from drivecore.formats import native
from drivecore.tables import markdown_table
from rotr_tf import bundled
from rotr_tf.predictor import Predictor


def main() -> None:
    """Prints a Markdown table."""
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["ROTR_CACHE"] = str(folder / "cache")
        sample = native.read_scenes(min((bundled.TRAFFIC / "val").glob("*.scenes")))
        for count in (1, 200, 2000):
            for index in range(count):
                scene = dataclasses.replace(sample[index % len(sample)], scene_id=str(index))
                native.write_scenes(folder / f"{count}/{index}.scenes", [scene])
        write_long_csv(folder / "hour.csv")
        hour, out, model = f"--data={folder}/hour.csv", f"--out={folder}/out", f"{folder}/run"
        jobs = {
            "`train --help`": ("train", "--help"),
            **{
                f"`predict`, scenes: {count:,}": ("predict", f"--data={folder}/{count}", out)
                for count in (1, 200, 2000)
            },
            "`train --steps=100`, an hour's CSV": (
                "train",
                hour,
                f"--workdir={model}",
                "--steps=100",
            ),
            "`evaluate --every_s=10`, the same": (
                "evaluate",
                hour,
                f"--model={model}",
                "--every_s=10",
            ),
            "`predict --every_s=10`, the same": ("predict", hour, out, "--every_s=10"),
        }
        for job, arguments in jobs.items():
            seconds, megabytes = run_command("rotr", *arguments)
            rows.append([job, f"{seconds:.2f}", f"{megabytes:,.0f}"])
    predictor, scene = Predictor.load(), crowd(50, 500)
    seconds = best_seconds(lambda: predictor.predict(scene, 3.0), 20)
    rows.append(["`Predictor.predict`, 50 vehicles, 500 lanes, warm", f"{seconds:.3f}", ""])
    print(markdown_table(["job", "seconds", "peak MB"], rows))


if __name__ == "__main__":
    main()
