about: Unitree Go2 follows velocity commands on flat ground
extends: base/quadruped
robot: go2
rewards:
  feet_swing: {rest: 0.022}
  posture: {std: {.*_hip_joint: 0.2, .*_(thigh|calf)_joint: 0.4}}
terminations:
  too_low: {height: 0.16}
