# Unitree G1, 29 joints. Gains follow from each motor's reflected inertia, for a natural frequency
# w of 10 Hz and a damping ratio of 2: stiffness = armature * w^2, damping = 4 * armature * w.
model: g1
height: 0.76
pose:
  .*_hip_pitch_joint: -0.312
  .*_knee_joint: 0.669
  .*_ankle_pitch_joint: -0.363
  .*_shoulder_pitch_joint: 0.2
  left_shoulder_roll_joint: 0.2
  right_shoulder_roll_joint: -0.2
  .*_elbow_joint: 0.6
motors:
  hip:
    joints: [.*_hip_(pitch|yaw)_joint, waist_yaw_joint]
    armature: 0.0101775
    stiffness: 40.1792
    damping: 2.5579
    effort: 88
    speed: 32
  knee:
    joints: [.*_hip_roll_joint, .*_knee_joint]
    armature: 0.0251019
    stiffness: 99.0984
    damping: 6.3088
    effort: 139
    speed: 20
  ankle:
    joints: [.*_ankle_.*, waist_(roll|pitch)_joint]
    armature: 0.0072194
    stiffness: 28.5012
    damping: 1.8144
    effort: 50
    speed: 37
  arm:
    joints: [.*_shoulder_.*, .*_elbow_joint, .*_wrist_roll_joint]
    armature: 0.0036097
    stiffness: 14.2506
    damping: 0.9072
    effort: 25
    speed: 37
  wrist:
    joints: .*_wrist_(pitch|yaw)_joint
    armature: 0.00425
    stiffness: 16.7783
    damping: 1.0681
    effort: 5
    speed: 22
groups:
  feet: [left_foot, right_foot]
  torso: torso_link
  limbs: [.*_hip_yaw_link, .*_knee_link, .*_elbow_link, .*_wrist_yaw_link]
sdk_joints: [.*]
