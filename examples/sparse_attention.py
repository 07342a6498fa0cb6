"""Trains a small attention model in PyTorch, in which each head learns how sparse to be.

A sequence has key-value pairs, and the model must give the value of the key that it is asked for.
"""

import torch
from bregot.torch import Entmax15Loss, LearnedEntmax
from torch import Tensor, nn

KEYS, VALUES, PAIRS = 16, 8, 10
HEADS, WIDTH = 2, 32
STEPS, BATCH = 150, 64


class Lookup(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.queries = nn.Embedding(KEYS, WIDTH)
        self.keys = nn.Embedding(KEYS, WIDTH)
        self.values = nn.Embedding(VALUES, WIDTH)
        self.entmax = LearnedEntmax(HEADS, alpha=1.3)
        self.output = nn.Linear(WIDTH, VALUES)

    def forward(self, asked: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each value's score, and the attention, which is [batch, heads, 1, pairs]."""
        q, k, v = (
            embedded.unflatten(-1, (HEADS, -1)).transpose(1, 2)
            for embedded in (self.queries(asked), self.keys(keys), self.values(values))
        )
        attention = self.entmax(q @ k.mT * HEADS / WIDTH)
        return self.output((attention @ v).flatten(1)), attention


def train() -> tuple[list[float], Tensor, Tensor]:
    """Each step's loss, the heads' α, and the last attention."""
    torch.manual_seed(0)
    model, criterion, losses = Lookup(), Entmax15Loss(), []
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(STEPS):
        keys = torch.rand(BATCH, KEYS).argsort()[:, :PAIRS]
        values, place = torch.randint(VALUES, keys.shape), torch.randint(PAIRS, (BATCH, 1))
        scores, attention = model(keys.gather(1, place), keys, values)
        loss = criterion(scores, values.gather(1, place)[:, 0])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses, model.entmax.alpha.detach(), attention.detach()


if __name__ == "__main__":
    losses, alphas, attention = train()
    for step in (0, 10, 20, 40, 80, STEPS - 1):
        print(f"loss at step {step:<3}  {losses[step]:.4f}")
    print("each head's alpha", *(f"{alpha:.3f}" for alpha in alphas), sep="  ")
    print(f"weights that are 0  {(attention == 0).double().mean():.0%}")
