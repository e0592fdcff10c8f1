"""The values that options take. Free of heavy imports, since `--help` lists them."""

DEFAULT_MODEL = "compact"
DEFAULT_BACKBONE = "esm2-150m"
ORGANISMS = ("human", "plant", "yeast")
DEVICES = ("auto", "cpu", "cuda")
PRECISIONS = ("auto", "fp32", "bf16")
VERBS = (
    *("run", "predict", "read", "rescore", "merge", "quantify", "compare"),
    *("prioritize", "report"),
    *("train", "evaluate", "models"),
)
