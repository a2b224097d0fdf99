"""Short uses of real PyTorch on the CPU."""

import os
import signal
import sys
import threading

import torch

import vramtrack

MIB = 1 << 20
torch.set_num_threads(1)


def repeated():
    source = torch.empty(MIB).zero_()  # @source
    with vramtrack.phase("loop"):
        for _ in range(1000):
            result = torch.relu(source)  # @relu
    print(result.nbytes, *vramtrack.usage("tensors", "cpu"))


class Nested(torch.autograd.Function):
    """Past 60 levels of backward within backward, the engine moves to a thread of its own."""

    @staticmethod
    def forward(context, tensor, levels):
        context.levels = levels
        return tensor.clone()

    @staticmethod
    def backward(context, gradient):
        with torch.enable_grad():
            leaf = torch.ones(1 if context.levels else 12345, requires_grad=True)
            (
                Nested.apply(leaf, context.levels - 1) if context.levels else leaf.sin()
            ).sum().backward()
        return gradient, None


def mistakes():
    Nested.apply(torch.ones(1, requires_grad=True), 64).sum().backward()
    try:
        torch.empty(1 << 60, dtype=torch.uint8)  # @huge
    except RuntimeError as error:
        print("can't allocate memory" in str(error))
    layer, outputs = torch.nn.Linear(8, 4096), []
    for _ in range(400):
        outputs.append(layer(torch.ones(8, 8)).relu())  # @kept


def forks():
    """PyTorch's list of sizes has a lock, which it would take if we asked it for the sizes."""

    def churn():
        while not done.is_set():
            torch.unbind_copy(rows)

    rows, done = torch.ones(2000, 1), threading.Event()
    # An operator's first call takes glibc's lock of exit handlers, which fork does not reset.
    torch.unbind_copy(rows), torch.empty(1)
    thread = threading.Thread(target=churn)
    thread.start()
    stuck = 0
    for _ in range(int(sys.argv[2])):
        if not os.fork():
            signal.alarm(30)
            torch.empty(1)
            os._exit(0)
        stuck += os.wait()[1] != 0
    done.set()
    thread.join()
    print(stuck)


globals()[sys.argv[1]]()
