from torch import Tensor

from surefoot import q, reward


@reward
def feet_apart(feet: Tensor = q.body_pos_w("feet"), width: float = 0.2) -> Tensor:
    return (feet[:, 0] - feet[:, 1]).norm(dim=1).clamp(max=width) / width
