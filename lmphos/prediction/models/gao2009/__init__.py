"""The `gao2009` architecture: neighbour, disorder and composition features into an SVM.

Gao et al. (2009), "A new machine learning approach for protein phosphorylation site prediction in
plants". docs/methods/gao2009.md gives the formulas, and what differs from the paper.
"""

from lmphos.prediction.models.gao2009.scorer import GaoScorer

load = GaoScorer
