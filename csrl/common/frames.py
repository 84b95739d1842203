"""Results as pandas data frames."""

from typing import Any

from csrl.common.errors import needs_extra


def data_frame(data: Any) -> Any:
    with needs_extra("frames", "a data frame"):
        from pandas import DataFrame
    return DataFrame(data)
