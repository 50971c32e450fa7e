"""The tasks, classifiers and protocols by name. `--help` reads this, so it imports nothing."""

CLASSES = {
    "herniation": ("normal", "herniation"),
    "fracture": ("normal", "fractured"),
    "cause": ("benign", "malignant"),
    "three_class": ("normal", "benign", "malignant"),
}
"""Of each task, from the mildest to the gravest."""
TASKS = {"herniation": ("herniation",), "vcf": ("fracture", "cause", "three_class")}
CLASSIFIERS = {
    "herniation": ("perceptron", "lms", "svm-linear", "svm-rbf"),
    "vcf": (*(f"knn-{k}" for k in range(1, 14, 2)), "naive-bayes", "rbf-network"),
}
PUBLISHED_BEST = {"herniation": "lms", "vcf": "naive-bayes"}
PROTOCOLS = ("folds", "paper")
