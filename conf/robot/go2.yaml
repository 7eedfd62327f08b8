# Unitree Go2, 12 joints.
model: go2
height: 0.32
pose:
  .*_thigh_joint: 0.8
  .*_calf_joint: -1.6
motors:
  hip:
    joints: .*_(hip|thigh)_joint
    armature: 0.01
    stiffness: 30
    damping: 1
    effort: 23.7
    speed: 30.1
  knee:
    joints: .*_calf_joint
    armature: 0.01
    stiffness: 40
    damping: 1.3
    effort: 45.43
    speed: 15.7
groups:
  feet: [FL_foot, FR_foot, RL_foot, RR_foot]
  torso: base
  limbs: .*_thigh
sdk_joints: [FR_.*, FL_.*, RR_.*, RL_.*]
