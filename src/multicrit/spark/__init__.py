"""The same models on a Spark cluster. It needs the extra `spark` on the driver and on the executors."""

from multicrit.errors import require

require("pyspark", "spark")

from multicrit.spark.fitting import fit  # noqa: E402
from multicrit.spark.scoring import complete, predict, recommend  # noqa: E402

__all__ = ["complete", "fit", "predict", "recommend"]
