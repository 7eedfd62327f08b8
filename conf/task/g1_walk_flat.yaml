about: Unitree G1 follows velocity commands on flat ground
extends: base/biped
robot: g1
actions:
  joint_position:
    # Legs: a quarter of effort / stiffness. The waist and arms get 0.3 of that.
    scale:
      .*_hip_(pitch|yaw)_joint: 0.5475
      .*_(hip_roll|knee)_joint: 0.3507
      .*_ankle_.*: 0.4386
      waist_yaw_joint: 0.1642
      waist_(roll|pitch)_joint: 0.1316
      .*_(shoulder_.*|elbow_joint|wrist_roll_joint): 0.1316
      .*_wrist_(pitch|yaw)_joint: 0.0223
rewards:
  posture: {std: {.*: 0.15, .*_(hip_pitch|knee|ankle_pitch)_joint: 0.4}}
terminations:
  too_low: {height: 0.5}
