"""Integrates a damped oscillator, checks it against the exact solution, and plots both."""

import matplotlib.pyplot as plt
import numpy as np

DAMPING = 0.15
STEP = 0.005

time = np.arange(0, 20, STEP)
position = np.empty_like(time)
x, velocity = 1.0, -DAMPING
for index in range(time.size):
    position[index] = x
    velocity -= STEP * (x + 2 * DAMPING * velocity)
    x += STEP * velocity

exact = np.exp(-DAMPING * time) * np.cos(np.sqrt(1 - DAMPING**2) * time)
error = np.abs(position - exact).max()
assert error < 0.01, error
print(f"largest error: {error:.4f}")

plt.plot(time, exact, label="exact")
plt.plot(time[::100], position[::100], "o", label="semi-implicit Euler")
plt.xlabel("$t$")
plt.legend()
plt.show()
