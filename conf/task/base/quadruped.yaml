extends: base/walk
commands:
  gait: {period: 0.5}
rewards:
  track_lin_vel: {weight: 6, std: 0.5}
  track_yaw_rate: {weight: 2, std: 0.5}
  feet_swing: {weight: 2, lift: 0.07, std: 0.04}
  feet_schedule: {weight: 2}
  swing_load: {weight: -2}
  upright: {weight: 1, std: 0.2}
  posture: {weight: 0.5, std: 0.3}
  vertical_speed: {weight: -1}
  tilt_rate: {weight: -0.05}
  action_rate: {weight: -0.03}
  feet_slip: {weight: -0.1}
  stand_still: {weight: -2}
  joint_limits: {weight: -1}
  collisions: {weight: -0.5}
terminations:
  tilted: {radians: 1.0}
