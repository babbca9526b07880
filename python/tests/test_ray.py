import json
import os
import signal
from pathlib import Path

import pytest

import maskwright as mw

pytestmark = pytest.mark.heavy

CITIES = ["Oslo", "Shanghai", "Nairobi", "Lima"]
RECORDS = 48


@pytest.fixture(scope="module")
def ray(tmp_path_factory):
    """A local Ray on loopback that reports nothing and serves no dashboard."""
    # Without this file Ray queries the clouds' metadata services, even with statistics off.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("PYTHONPATH", str(Path(mw.__file__).parents[1]), prepend=os.pathsep)
        import ray

        ray.init(address="local", num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1")
        yield ray
        ray.shutdown()


def test_each_record_comes_out_once_although_a_worker_is_killed(ray, city, model, tmp_path):
    import pyarrow.parquet

    from maskwright.ray import extract

    records = [{"id": n, "text": f"Will it rain in {CITIES[n % 4]}?"} for n in range(RECORDS)]
    records[5]["text"] = None
    source = tmp_path / "records.jsonl"
    source.write_text("".join(json.dumps(record) + "\n" for record in records))

    def kill_one_worker_in_mid_batch(value):
        (tmp_path / f"worker-{os.getpid()}").touch()
        if value["city"] == "Nairobi":
            try:
                (tmp_path / "killed").touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)

    dataset = ray.data.read_json(str(source)).repartition(8)
    options = {"model": model, "check": kill_one_worker_in_mid_batch}
    dataset = extract(dataset, city, workers=2, threads=1, batch_size=6, **options)
    dataset.write_parquet(str(tmp_path / "results"))

    rows = pyarrow.parquet.read_table(tmp_path / "results").sort_by("id").to_pylist()
    assert (tmp_path / "killed").exists() and len(list(tmp_path.glob("worker-*"))) >= 2
    assert [row["id"] for row in rows] == list(range(RECORDS))
    assert rows.pop(5)["stage"] == "empty"
    assert all(json.loads(row["value"]) == {"city": CITIES[row["id"] % 4]} for row in rows)


def test_the_stage_never_overwrites_a_column(city, model):
    import pyarrow as pa

    from maskwright.ray import ExtractStage

    table = pa.table({"text": ["Is it cold in Oslo?"], "value": [1]})
    with pytest.raises(ValueError, match="prefix"):
        ExtractStage(city, model=model, threads=1)(table)
    with pytest.raises(ValueError, match="column"):
        ExtractStage(city, model=model, threads=1, column="body")(table)
    [row] = ExtractStage(city, model=model, threads=1, prefix="out_")(table).to_pylist()
    assert (row["value"], row["out_value"], row["out_errors"]) == (1, '{"city": "Oslo"}', None)
