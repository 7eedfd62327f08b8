# What every walking task shares: sensors, randomisation and the walk gate.
episode_seconds: 20
symmetric: true

actions:
  joint_position: {scale: 0.25, delay: [0, 0.02]}

commands:
  twist: {vx: [-1.1, 1.1], vy: [-0.55, 0.55], yaw_rate: [-0.6, 0.6], every: [2, 6], standing: 0.12}
  gait: {period: 0.6}

observations:
  actor:
    base_ang_vel: {noise: 0.2}
    projected_gravity: {noise: 0.05}
    velocity_command: {}
    gait_phase: {}
    joint_pos: {noise: 0.01}
    joint_vel: {noise: 1.5}
    last_action: {}
  critic:
    base_lin_vel: {}
    base_height: {}
    foot_height: {}
    foot_contact: {}

events:
  friction: {when: reset, bodies: feet, range: [0.4, 1.2]}
  gains: {when: reset, stiffness: [0.9, 1.1], damping: [0.9, 1.1]}
  encoder_bias: {when: reset, add: [-0.015, 0.015]}
  mass: {when: startup, bodies: .*, scale: [0.9, 1.1]}
  com: {when: startup, bodies: torso, metres: [0.025, 0.025, 0.03]}
  scatter_root: {when: reset, z: [0.005, 0.03], yaw: [-3.14, 3.14]}
  scatter_joints: {when: reset, add: [-0.05, 0.05]}
  push: {when: interval, every: [3, 8], linear: [0.5, 0.5, 0], angular: [0.3, 0.3, 0.5]}

metrics:
  lin_vel_error: {}
  yaw_rate_error: {}

gate:
  trials:
    walk:
      seconds: 20
      set:
        commands.twist: {vx: [-1, 1], vy: [-0.5, 0.5], yaw_rate: [-0.5, 0.5], every: [5, 5], standing: 0, heading: 0}
        events.push: null
      metrics:
        falls_per_20s: {}
        lin_vel_error: {}
        yaw_rate_error: {}
        mean_swing_s: {}
        torque_saturation: {}
        speed_violations: {}
        limit_violations: {}
        action_rate: {}
    stand:
      set: {episode_seconds: 10, commands.twist.standing: 1, events.push: null}
      metrics:
        stand_drift: {term: drift}
    pushed:
      set: {episode_seconds: 10}
      metrics:
        push_survival: {term: success_rate}
  limits:
    falls_per_20s: {max: 0.05}
    lin_vel_error: {max: 0.20}
    yaw_rate_error: {max: 0.25}
    mean_swing_s: {min: 0.12}
    stand_drift: {max: 0.3}

play:
  episode_seconds: 3600
  commands.twist: {standing: 0, heading: 0}
  events.push: null
