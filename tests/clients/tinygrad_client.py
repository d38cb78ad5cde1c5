"""tinygrad learns XOR on its CUDA back end. DEV chooses the compiler."""

import numpy
from tinygrad import Context, Device, Tensor, TinyJit, nn

assert Device.DEFAULT == "CUDA", Device.DEFAULT
random = numpy.random.default_rng(1)
left, right = random.random((2, 32, 32), dtype=numpy.float32)
numpy.testing.assert_allclose((Tensor(left) @ Tensor(right)).numpy(), left @ right, rtol=1e-5)

Tensor.manual_seed(1)
inputs = Tensor([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
targets = Tensor([[0.0], [1.0], [1.0], [0.0]])
hidden, output = nn.Linear(2, 16), nn.Linear(16, 1)
optimizer = nn.optim.SGD(nn.state.get_parameters([hidden, output]), lr=0.1, momentum=0.9)


def predict():
    return output(hidden(inputs).tanh())


# From its third call on, this replays a CUDA graph.
@TinyJit
def step():
    optimizer.zero_grad()
    loss = (predict() - targets).square().mean().backward()
    return loss.realize(*optimizer.schedule_step())


with Context(TRAINING=1):
    losses = [step().item() for _ in range(150)]
assert losses[0] > 0.1 and losses[-1] < 1e-3, losses
assert predict().round().flatten().tolist() == [0, 1, 1, 0]
print("ok")
