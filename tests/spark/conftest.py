import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="package")
def spark(tmp_path_factory):
    """Two executors in processes of their own, as on a real cluster. A task may fail once."""
    import pyspark
    from pyspark.sql import SparkSession

    home = Path(pyspark.__file__).parent
    os.environ.update(
        SPARK_HOME=str(home), SPARK_SCALA_VERSION="2.13", SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable
    )
    settings = {
        "spark.task.maxFailures": 2,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": 4,
        "spark.default.parallelism": 2,
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local-cluster[2,1,2048]").config(map=settings).getOrCreate()
    yield session
    session.stop()
