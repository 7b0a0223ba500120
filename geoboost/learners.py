"""The learners that `train` and `compare` offer, each with its boosting rule. Only the default shaves."""

DEFAULT_LEARNER = "regularized-adaboost"
LEARNERS = {
    DEFAULT_LEARNER: "real",
    "adaboost": "real",
    "discrete-adaboost": "discrete",
    "gradient-boosting": "gradient",
    "logitboost": "newton",
}
