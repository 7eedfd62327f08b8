extends: base/walk
commands:
  twist: {every: [1.5, 5], standing: 0.22}  # stopping without a fall takes practice
  gait: {period: 0.56}
rewards:
  track_lin_vel: {weight: 8, std: 0.45}
  track_yaw_rate: {weight: 5, std: 0.55}
  # These four make it step. With the feet's height alone, it learns to stand and stays there.
  legs_swing: {weight: 3, lift: 0.06, std: 0.04}
  swing_load: {weight: -6}
  feet_swing: {weight: 3, lift: 0.06, std: 0.04}
  feet_schedule: {weight: 3}
  upright: {weight: 1, std: 0.3}
  posture: {weight: 0.5, std: 0.3}
  vertical_speed: {weight: -0.5}
  tilt_rate: {weight: -0.05}
  action_rate: {weight: -0.02}
  feet_slip: {weight: -0.1}
  stand_still: {weight: -1}
  joint_limits: {weight: -2}
  collisions: {weight: -0.3}
terminations:
  tilted: {radians: 0.8}
# Once it steps, following the command matters more than the shape of a step.
curricula:
  fade_legs: {term: ramp, target: rewards.legs_swing.weight, steps: [1400, 2500], start: 4, end: 0.5}
  fade_feet: {term: ramp, target: rewards.feet_swing.weight, steps: [1400, 2500], start: 4, end: 2}
events:
  push: {every: [5, 10]}
