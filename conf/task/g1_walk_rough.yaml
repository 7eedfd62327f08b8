about: Unitree G1 follows velocity commands over slopes, noise and stairs
extends: [g1_walk_flat, base/rough]
terrain: {slope: 0.3, noise: 0.06}
rewards:
  feet_swing: {lift: 0.12}
  legs_swing: {lift: 0.12}
