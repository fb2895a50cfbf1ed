"""The same calls on a Spark DataFrame, whose tasks run Pivotry's kernels through `mapInArrow`.

These are the package's own functions: each looks at its source, so a Spark DataFrame is never pulled to the driver.
A cluster keeps no row order, and what depends on that is refused by name.
"""

from .. import aggregate, convert, explode, pivot, run, spread, unpivot

__all__ = ["aggregate", "convert", "explode", "pivot", "run", "spread", "unpivot"]
