"""What each name that `train --model` takes stands for."""

from lmphos.choices import DEFAULT_BACKBONE

# Name: architecture and default backbone.
RECIPES = {
    "compact": ("site-network", None),
    "esm2": ("site-network", DEFAULT_BACKBONE),
    "lmphossite": ("lmphossite", "prott5"),
    "lmphossite-esm2": ("lmphossite", DEFAULT_BACKBONE),
    "gao2009": ("gao2009", None),
}
TRAINERS = {
    "site-network": "lmphos.training.networks",
    "lmphossite": "lmphos.training.stacks",
    "gao2009": "lmphos.training.gao2009",
}
# The options that each recipe has a use for, beyond those that all take.
OWN_OPTIONS = {
    "compact": {"epochs", "members", "also", "teacher", "unlabelled"},
    "esm2": {"epochs", "members", "also", "backbone", "layers", "embed_others"},
    "lmphossite": {"epochs", "backbone", "layers"},
    "lmphossite-esm2": {"epochs", "backbone", "layers"},
    "gao2009": set(),
    "fine-tuning": {"epochs"},
}
