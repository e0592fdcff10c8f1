"""The verbs as Python users call them: those of `workflow`, returning pandas DataFrames."""

import functools
from collections.abc import Callable
from typing import ParamSpec

import pandas as pd
import pyarrow as pa

from lmphos.files.provenance import to_frame
from lmphos.workflow import compare as _compare
from lmphos.workflow import evaluate as _evaluate
from lmphos.workflow import merge as _merge
from lmphos.workflow import models as _models
from lmphos.workflow import predict as _predict
from lmphos.workflow import prioritize as _prioritize
from lmphos.workflow import quantify as _quantify
from lmphos.workflow import read as _read
from lmphos.workflow import report as _report
from lmphos.workflow import rescore as _rescore
from lmphos.workflow import run as _run
from lmphos.workflow import train as _train

_Arguments = ParamSpec("_Arguments")


def _returning_frame(verb: Callable[_Arguments, pa.Table]) -> Callable[_Arguments, pd.DataFrame]:
    @functools.wraps(verb, assigned=("__name__", "__qualname__", "__doc__"))
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> pd.DataFrame:
        return to_frame(verb(*args, **kwargs))

    return call


predict = _returning_frame(_predict.predict)
read = _returning_frame(_read.read)
rescore = _returning_frame(_rescore.rescore)
merge = _returning_frame(_merge.merge)
quantify = _returning_frame(_quantify.quantify)
compare = _returning_frame(_compare.compare)
prioritize = _returning_frame(_prioritize.prioritize)
run = _returning_frame(_run.run)
evaluate = _returning_frame(_evaluate.evaluate)
list_models = _returning_frame(_models.list_models)
# These return the path of what they wrote.
report = _report.report
train = _train.train
download_model = _models.download_model
