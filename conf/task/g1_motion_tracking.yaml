about: Unitree G1 follows a motion clip; task.motion= takes a file or a folder
motion: steps
episode_seconds: 10

robot:
  extends: g1
  groups:
    anchor: torso_link
    tracked: [pelvis, left_(hip_roll|knee|ankle_roll)_link, right_(hip_roll|knee|ankle_roll)_link, torso_link,
              left_(shoulder_roll|elbow|wrist_yaw)_link, right_(shoulder_roll|elbow|wrist_yaw)_link]

actions:
  joint_position:
    scale:  # a quarter of effort / stiffness
      .*: 0.4386
      .*_hip_(pitch|yaw)_joint|waist_yaw_joint: 0.5475
      .*_(hip_roll|knee)_joint: 0.3507
      .*_wrist_(pitch|yaw)_joint: 0.0745

observations:
  actor:
    clip_joints: {}
    clip_anchor_ori_b: {noise: 0.05}
    base_ang_vel: {noise: 0.2}
    joint_pos: {noise: 0.01}
    joint_vel: {noise: 0.5}
    last_action: {}
  critic:
    clip_anchor_pos_b: {}
    clip_body_offsets_b: {}
    base_lin_vel: {}

rewards:
  anchor_pos: {weight: 1, std: 0.3}
  anchor_ori: {weight: 0.5, std: 0.4}
  body_pos: {weight: 2, std: 0.15}
  body_ori: {weight: 1, std: 0.4}
  body_lin_vel: {weight: 1, std: 0.7}
  body_ang_vel: {weight: 0.5, std: 3.14}
  action_rate: {weight: -0.03}
  joint_limits: {weight: -2}

terminations:
  clip_end: {}
  height_lost: {bodies: [torso_link, .*_ankle_roll_link, .*_wrist_yaw_link], metres: 0.25}
  tilt_lost: {limit: 0.8}

events:
  friction: {when: reset, bodies: feet, range: [0.4, 1.2]}
  gains: {when: reset, stiffness: [0.9, 1.1], damping: [0.9, 1.1]}
  encoder_bias: {when: reset, add: [-0.01, 0.01]}
  mass: {when: startup, bodies: .*, scale: [0.9, 1.1]}
  com: {when: startup, bodies: torso, metres: [0.025, 0.05, 0.05]}
  start: {when: reset, term: start_frame}
  clip_state: {when: reset}
  scatter_root: {when: reset, x: [-0.05, 0.05], y: [-0.05, 0.05], z: [0, 0.02], roll: [-0.05, 0.05], pitch: [-0.05, 0.05], yaw: [-0.1, 0.1]}
  scatter_joints: {when: reset, add: [-0.05, 0.05]}
  push: {when: interval, every: [1, 3], linear: [0.3, 0.3, 0.1], angular: [0.3, 0.3, 0.5]}

curricula:
  hard_segments: {}

metrics:
  body_pos_error: {}
  anchor_pos_error: {}

gate:
  trials:
    track:
      set: {episode_seconds: 20000, events.start: {term: first_frame, even: null}, events.push: null}
      metrics:
        success_rate: {}
        body_pos_error: {}
        anchor_pos_error: {}
        torque_saturation: {}
        speed_violations: {}
        limit_violations: {}
        action_rate: {}
    pushed:
      set: {events.start: {term: first_frame, even: null}}
      metrics:
        push_survival: {term: success_rate}
  limits:
    success_rate: {min: 0.95}
    body_pos_error: {max: 0.05}
    anchor_pos_error: {max: 0.5}

play: {episode_seconds: 20000, events.start: {term: first_frame, even: null}, events.push: null}
