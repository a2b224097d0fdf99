"""A user's tests, whose verdicts must be the same in any order. Those named "over" fail."""

import pytest
import torch

MIB = 1 << 20


def tensor(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


@pytest.mark.vram_limit("4MiB")
def test_smaller_than_its_segment():
    tensor(3 * MIB)


@pytest.mark.vram_limit("4MiB")
def test_first_to_need_cublas():
    weight = torch.ones(256, 256, device="cuda", requires_grad=True)
    (weight @ weight).sum().backward()


@pytest.mark.vram_limit("64MiB")
def test_over_and_held_by_its_failure():
    held = tensor(200 * MIB)
    assert not held.is_cuda


@pytest.mark.vram_limit("64MiB")
def test_over_in_the_cache_of_another():
    tensor(80 * MIB)


@pytest.mark.vram_limit("4MiB")
def test_over_beside_cublas():
    weight = torch.ones(1024, 1024, device="cuda")
    assert (weight @ weight).is_cuda
