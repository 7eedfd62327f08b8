# Shapes of the Unitree G1, in link frames. `{s}` stands for each side; y is mirrored for the right.
# A shape is a sphere (at, radius), a capsule (ends, radius) or a box (at, half).
sides: {left: 1, right: -1}
sites:
  "{s}_foot": {link: "{s}_ankle_roll_link", at: [0.04, 0, -0.035]}
colliders:
  pelvis: {link: pelvis, at: [0, 0, -0.075], radius: 0.07}
  chest: {link: torso_link, ends: [0.005, 0, 0.1, 0.005, 0, 0.21], radius: 0.088}
  head: {link: torso_link, at: [0.005, 0, 0.42], radius: 0.062}
  "{s}_thigh": {link: "{s}_hip_yaw_link", ends: [-0.005, 0, -0.02, -0.06, 0, -0.16], radius: 0.052}
  "{s}_shin": {link: "{s}_knee_link", ends: [0.008, 0, -0.03, 0.008, 0, -0.23], radius: 0.04}
  "{s}_sole_outer": {link: "{s}_ankle_roll_link", ends: [-0.048, 0.018, -0.025, 0.125, 0.022, -0.025], radius: 0.01, foot: true}
  "{s}_sole_inner": {link: "{s}_ankle_roll_link", ends: [-0.048, -0.018, -0.025, 0.125, -0.022, -0.025], radius: 0.01, foot: true}
  "{s}_upper_arm": {link: "{s}_shoulder_yaw_link", ends: [0, 0, 0.04, 0.005, 0, -0.07], radius: 0.033}
  "{s}_forearm": {link: "{s}_elbow_link", ends: [0, 0, -0.01, 0.12, 0, -0.01], radius: 0.032}
  "{s}_hand": {link: "{s}_wrist_yaw_link", ends: [0.02, 0, 0, 0.13, -0.01, 0], radius: 0.03}
looks:
  - {link: pelvis, ends: [0, -0.03, -0.07, 0, 0.03, -0.07], radius: 0.062, dark: true}
  - {link: waist_yaw_link, ends: [0, 0, -0.02, 0, 0, 0.07], radius: 0.045, dark: true}
  - {link: torso_link, ends: [0.003, 0.035, 0.12, 0.003, 0.05, 0.24], radius: 0.068}
  - {link: torso_link, ends: [0.003, -0.035, 0.12, 0.003, -0.05, 0.24], radius: 0.068}
  - {link: torso_link, at: [0.003, 0, 0.19], half: [0.067, 0.045, 0.085]}
  - {link: torso_link, ends: [0, 0, 0.28, 0, 0, 0.36], radius: 0.028, dark: true}
  - {link: torso_link, ends: [0.005, 0, 0.39, 0.005, 0, 0.425], radius: 0.06, dark: true}
  - {link: torso_link, ends: [0.045, -0.022, 0.415, 0.045, 0.022, 0.415], radius: 0.022}
  - {link: "{s}_hip_pitch_link", ends: [0, 0.02, 0, 0, 0.05, -0.02], radius: 0.048, dark: true}
  - {link: "{s}_hip_roll_link", ends: [0.02, 0, -0.01, 0.025, 0, -0.1], radius: 0.05}
  - {link: "{s}_hip_yaw_link", ends: [-0.005, 0, -0.02, -0.06, 0, -0.14], radius: 0.052}
  - {link: "{s}_knee_link", ends: [0, -0.012, 0, 0, 0.012, 0], radius: 0.046, dark: true}
  - {link: "{s}_knee_link", ends: [0.008, 0, -0.05, 0.008, 0, -0.17], radius: 0.042}
  - {link: "{s}_knee_link", ends: [0.006, 0, -0.17, 0, 0, -0.29], radius: 0.027}
  - {link: "{s}_ankle_roll_link", at: [0.038, 0, -0.024], half: [0.096, 0.033, 0.011], dark: true}
  - {link: "{s}_ankle_roll_link", ends: [-0.02, 0, -0.005, 0.07, 0, -0.012], radius: 0.022, dark: true}
  - {link: "{s}_shoulder_pitch_link", ends: [0, 0.01, 0, 0, 0.04, -0.012], radius: 0.042, dark: true}
  - {link: "{s}_shoulder_yaw_link", ends: [0, 0, 0.07, 0.005, 0, -0.06], radius: 0.034}
  - {link: "{s}_elbow_link", at: [0, 0, 0], radius: 0.036, dark: true}
  - {link: "{s}_elbow_link", ends: [0.02, 0, -0.01, 0.12, 0, -0.01], radius: 0.03}
  - {link: "{s}_wrist_pitch_link", ends: [0, 0, 0, 0.05, 0, 0], radius: 0.026}
  - {link: "{s}_wrist_yaw_link", at: [0.09, -0.004, 0], half: [0.06, 0.013, 0.032], dark: true}
