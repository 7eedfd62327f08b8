about: Unitree Go2 follows velocity commands over slopes, noise and stairs
extends: [go2_joystick_flat, base/rough]
rewards:
  upright: {weight: 0.3, std: 0.4}
  feet_swing: {lift: 0.1}
terminations:
  too_low: {height: 0.1}
