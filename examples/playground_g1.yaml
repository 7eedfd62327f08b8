# The interface of MuJoCo Playground's G1 joystick policy, with the gains and pose of Menagerie's
# scene_mjx.xml:  uv run eval --policy g1_policy.onnx --task examples/playground_g1.yaml
extends: g1_walk_flat
symmetric: false
robot:
  height: 0.755
  pose: {waist_pitch_joint: 0.073, left_shoulder_roll_joint: 0.22, right_shoulder_roll_joint: -0.22, .*_elbow_joint: 1.0}
  sites:
    imu: {body: pelvis, pos: [0.04525, 0, -0.08339]}
  motors:
    hip: {stiffness: 75, damping: 2, friction: 0.1}
    knee: {stiffness: 75, damping: 2, friction: 0.1}
    ankle: {stiffness: 20, damping: 2, friction: 0.1}
    arm: {stiffness: 75, damping: 2, friction: 0.1}
    wrist: {stiffness: 20, damping: 2, friction: 0.1}
    waist: {joints: waist_(roll|pitch)_joint, stiffness: 75, damping: 2, friction: 0.1, effort: 50, armature: 0.0072194}
    wrist_roll: {joints: .*_wrist_roll_joint, stiffness: 20, damping: 2, friction: 0.1, effort: 25, armature: 0.0036097}
actions:
  joint_position: {scale: 0.5, delay: [0, 0]}
observations:
  actor:
    # The inherited terms come first, so they are removed and listed again in the policy's order.
    base_ang_vel: null
    projected_gravity: null
    velocity_command: null
    gait_phase: null
    joint_pos: null
    joint_vel: null
    last_action: null
    linear: {term: site_lin_vel, site: imu}
    gyro: {term: base_ang_vel}
    gravity: {term: projected_gravity}
    command: {term: velocity_command}
    angles: {term: joint_pos}
    speeds: {term: joint_vel}
    action: {term: last_action}
    phases: {term: clocks, period: 0.666667, offsets: [0, 0.5]}
