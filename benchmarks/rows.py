"""Time and peak memory of reading a million and ten million rows, beside pandas.

Each reading runs in a fresh process, so both figures include the imports. Linux and macOS only.

    python benchmarks/rows.py [ROWS ...]
"""

import json
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BATCH = 100_000
FORMATS = {
    "CSV": "{user},{arm},{won}",
    "CSV, quoted": '"{user}","{arm}","{won}"',
    "CSV, blanks and comments": "{user},{arm},{won}",
    "CSV, eight columns": "{user},2024-03-01,{arm},phone,12,3,0.25,{won}",
    "Aligned with spaces": "{user:>8} {arm:>8} {won:>4}",
    "Parquet": None,
}


def write(path, kind, rows):
    """Write an A/B test in which three users in ten convert."""
    users = [
        {"user": n, "arm": "ab"[n % 2], "won": "yes" if n % 10 < 3 else "no"} for n in range(BATCH)
    ]
    if kind == "Parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        pq.write_table(pa.concat_tables([pa.Table.from_pylist(users)] * (rows // BATCH)), path)
        return
    lines = [FORMATS[kind].format(**user) + "\n" for user in users]
    if "comments" in kind:
        lines[::1000] = ["\n# checked\n" + line for line in lines[::1000]]
    with open(path, "w") as file:
        header = FORMATS[kind].format(user="user", arm="arm", won="won")
        file.write(("user,day,arm,device,n,k,spend,won" if "eight" in kind else header) + "\n")
        file.writelines(["".join(lines)] * (rows // BATCH))


def with_obverse(path, kind):
    from obverse.tables.read import read_coin

    return sum(read_coin(path, column="won", by="arm").problem.heads)


def with_pandas(path, kind):
    import pandas as pd

    if kind == "Parquet":
        frame = pd.read_parquet(path, columns=["arm", "won"])
    else:
        separator = r"\s+" if "spaces" in kind else ","
        frame = pd.read_csv(path, sep=separator, comment="#", usecols=["arm", "won"])
    return int(frame.value_counts(["won", "arm"])["yes"].sum())


def measure(reader, path, kind):
    start = time.perf_counter()
    heads = {"obverse": with_obverse, "pandas": with_pandas}[reader](path, kind)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps([heads, seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)]))


def main(sizes):
    print("| File | Rows | Seconds | Peak MB | pandas, seconds | pandas, peak MB | Time ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for kind in FORMATS:
        for rows in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "rows")
                # A child inherits its parent's peak memory, so the parent must stay small.
                writer = multiprocessing.Process(target=write, args=(path, kind, rows))
                writer.start()
                writer.join()
                ours, theirs = (
                    json.loads(
                        subprocess.check_output([sys.executable, __file__, name, path, kind])
                    )
                    for name in ("obverse", "pandas")
                )
            assert ours[0] == theirs[0] == 3 * BATCH // 10 * (rows // BATCH)
            figures = " | ".join(
                f"{seconds:.1f} | {peak:.0f}" for _, seconds, peak in (ours, theirs)
            )
            print(f"| {kind} | {rows:,} | {figures} | {ours[1] / theirs[1]:.2f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] in (["obverse"], ["pandas"]):
        measure(*sys.argv[1:])
    else:
        main([int(float(rows)) for rows in sys.argv[1:]] or [10**6, 10**7])
