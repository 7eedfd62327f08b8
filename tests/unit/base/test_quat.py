import torch

from surefoot import quat


def test_rotations_agree_with_the_matrix_exponential():
    generator = torch.Generator().manual_seed(0)
    turns, vectors = torch.randn(2, 50, 3, generator=generator), torch.randn(50, 3, generator=generator)
    a, b = quat.from_rotation_vector(turns)
    first, second = torch.linalg.matrix_exp(torch.linalg.cross(torch.eye(3)[None, None], turns[:, :, None]))

    def close(found, expected):
        return torch.allclose(found, expected, atol=1e-4)

    assert close(quat.rotate(quat.multiply(a, b), vectors), (first @ second @ vectors[..., None])[..., 0])
    assert close(quat.unrotate(a, vectors), quat.rotate(quat.inverse(a), vectors))
    assert close(quat.down(a), -first[:, 2]) and close(quat.first_columns(a), first[..., :2].flatten(1))
    assert close(quat.yaw(a), torch.atan2(first[:, 1, 0], first[:, 0, 0]))
    assert close(
        quat.angle_between(a, quat.multiply(a, quat.from_yaw(torch.tensor(-0.7)))), torch.tensor(0.7)
    )
