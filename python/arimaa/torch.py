"""PyTorch modules as evaluators and in `train`, and datasets for a DataLoader. Needs `torch`."""

from arimaa._base.imports import needing

with needing("torch", "arimaa.torch"):
    from arimaa._evaluators.torch_module import Evaluator
    from arimaa._torch.batches import Batches
    from arimaa._torch.losses import loss
    from arimaa._torch.resnet import ResNet
    from arimaa._train.module_learner import Learner

__all__ = ["Batches", "Evaluator", "Learner", "ResNet", "loss"]
