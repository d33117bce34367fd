"""The paper's two active-learning baselines, with scikit-learn's default settings."""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from kgvet.compute import FloatArray
from kgvet.validation.colt.base import Classifier


class Baseline(Classifier):
    """`logistic` is logistic regression, and `svm` a support vector machine with an RBF kernel.

    The SVM's probability is the logistic function of its margin, since a few answers cannot
    calibrate more. Until both answers have been seen, every fact gets Laplace's rule of succession.
    """

    def learn(self) -> FloatArray:
        facts, labels = list(self.answers), list(self.answers.values())
        if len(set(labels)) == 1:
            return np.full(len(self.vectors), (sum(labels) + 1) / (len(labels) + 2))
        if self.settings.method == "logistic":
            model = LogisticRegression(max_iter=1000).fit(self.vectors[facts], labels)
            return np.asarray(expit(model.decision_function(self.vectors)))

        # The kernel as matrix products, which is many times faster than libsvm's own loop.
        gamma = 1 / (self.vectors.shape[1] * self.vectors[facts].var() + 1e-12)
        kernel = rbf_kernel(self.vectors, self.vectors[facts], gamma=gamma)
        machine = SVC(kernel="precomputed").fit(kernel[facts], labels)
        return np.asarray(expit(machine.decision_function(kernel)))
