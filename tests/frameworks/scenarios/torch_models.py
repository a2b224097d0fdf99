"""Trains small models, each on a GPU of its own, and prints what PyTorch's own history says of the
instant of each GPU's peak."""

import json

import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

WIDTH, WORDS = 256, 512


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.attention = nn.Linear(WIDTH, 3 * WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Dropout(0.1))

    def forward(self, x):
        query, key, value = self.attention(self.norm(x)).chunk(3, -1)
        x = x + (query @ key.mT).softmax(-1) @ value  # @attention
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self, call):
        super().__init__()
        self.call = call
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(6))
        self.head = nn.Linear(WIDTH, WORDS)

    def forward(self, tokens):
        x = self.embedding(tokens)
        for block in self.blocks:
            x = self.call(block, x)
        return self.head(x).mean(1)


def transformer(batch, call=nn.Module.__call__):
    return Transformer(call).cuda(), torch.randint(WORDS, (batch, 256), device="cuda")


def checkpointed(**how):
    return transformer(512, lambda block, x: checkpoint(block, x, **how))


def convolutional():
    with torch.device("cuda"):  # the weights are made there, and not moved
        layers = [nn.Conv2d(3, 64, 3, padding=1)]
        for _ in range(4):
            layers += [nn.BatchNorm2d(64), nn.ReLU(inplace=True), nn.Conv2d(64, 64, 3, padding=1)]
        layers += [nn.MaxPool2d(8), nn.Flatten(), nn.Linear(64 * 8 * 8, WORDS)]
        return nn.Sequential(*layers), torch.randn(64, 3, 64, 64)


def wide():
    model = nn.Sequential(*(nn.Linear(4096, 4096) for _ in range(3)), nn.Linear(4096, WORDS))
    return model.cuda(), torch.randn(8, 4096, device="cuda", requires_grad=True)


def frozen():
    model, batch = wide()
    model[0].requires_grad_(False)
    return model.half(), batch.half()


def momentum(parameters):
    return torch.optim.SGD(parameters, lr=0.1, momentum=0.9)


class ReplacesItsState(torch.optim.Optimizer):
    def __init__(self, parameters):
        super().__init__(parameters, {})

    @torch.no_grad()
    def step(self):
        for parameter in self.param_groups[0]["params"]:
            state = self.state[parameter]
            state["mean"] = parameter.grad + 0.9 * state.get("mean", 0)
            parameter.sub_(0.1 * state["mean"])


MODELS = {
    "transformer": (lambda: transformer(128), torch.optim.AdamW),
    "convolutional": (convolutional, momentum),
    "mixed": (lambda: transformer(256), torch.optim.AdamW),
    "checkpointed": (lambda: checkpointed(use_reentrant=False), torch.optim.AdamW),
    "reentrant": (lambda: checkpointed(use_reentrant=True), torch.optim.AdamW),
    "in_step": (wide, torch.optim.Adam),
    "frozen": (frozen, momentum),
    "own_optimizer": (wide, ReplacesItsState),
}


def history():
    return torch.cuda.memory._snapshot()["device_traces"][torch.cuda.current_device()]


def live_after(events):
    """The index of the event that made each live block, by its address."""
    live = {}
    for index, event in enumerate(events):
        if event["action"] == "alloc":
            live[event["addr"]] = index
        elif event["action"] == "free_completed":
            del live[event["addr"]]
    return live


def at_peak(events, uses):
    held, most, end = 0, 0, 0
    for index, event in enumerate(events):
        held += event["size"] * {"alloc": 1, "free_completed": -1}.get(event["action"], 0)
        if held > most:
            most, end = held, index + 1
    sums = dict.fromkeys(("parameters", "gradients", "optimizer"), 0)
    for index in live_after(events[:end]).values():
        if index in uses:
            sums[uses[index]] += events[index]["size"]
    return sums


def train(name, make, make_optimizer):
    model, batch = make()  # @made
    optimizer = make_optimizer(model.parameters())
    labels = torch.zeros(len(batch), dtype=torch.long, device="cuda")
    uses = {}
    for _ in range(2):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.float16, enabled=name == "mixed"):
            loss = functional.cross_entropy(model(batch), labels)  # @forward
        loss.backward()  # @backward
        optimizer.step()  # @step
        live = live_after(history())
        for use, tensors in {
            "parameters": list(model.parameters()),
            "gradients": [p.grad for p in model.parameters() if p.grad is not None],
            "optimizer": [t for state in optimizer.state.values() for t in state.values()],
        }.items():
            uses |= {live[t.untyped_storage().data_ptr()]: use for t in tensors if t.is_cuda}
    return {"peak": torch.cuda.max_memory_allocated(), **at_peak(history(), uses)}


torch.backends.cudnn.enabled = False
torch.cuda.memory._record_memory_history(context=None)
figures = {}
for device, (name, makers) in enumerate(MODELS.items()):
    torch.cuda.set_device(device)
    figures[name] = {"device": device, **train(name, *makers)}
print(json.dumps(figures))
