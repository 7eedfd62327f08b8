# Shapes of the Unitree Go2, in link frames. `{s}` stands for each leg; y is mirrored for the right.
# A shape is a sphere (at, radius), a capsule (ends, radius) or a box (at, half).
sides: {FL: 1, FR: -1, RL: 1, RR: -1}
sites:
  "{s}_foot": {link: "{s}_calf", at: [-0.002, 0, -0.213]}
colliders:
  trunk: {link: base, ends: [-0.17, 0, 0, 0.27, 0, 0], radius: 0.058}
  "{s}_upper": {link: "{s}_thigh", ends: [0, 0, -0.03, 0, 0, -0.2], radius: 0.018}
  "{s}_lower": {link: "{s}_calf", ends: [0.005, 0, -0.02, 0.015, 0, -0.15], radius: 0.012}
  "{s}_pad": {link: "{s}_calf", at: [-0.002, 0, -0.213], radius: 0.022, foot: true}
looks:
  - {link: base, at: [0, 0, 0], half: [0.15, 0.075, 0.05]}
  - {link: base, ends: [-0.19, 0, 0.008, 0.27, 0, 0.008], radius: 0.056}
  - {link: base, ends: [0.3, -0.015, 0.015, 0.3, 0.015, 0.015], radius: 0.028, dark: true}
  - {link: base, at: [0.285, 0, -0.055], radius: 0.036, dark: true}
  - {link: "{s}_hip", ends: [0, 0.01, 0, 0, 0.06, 0], radius: 0.045, dark: true}
  - {link: "{s}_thigh", at: [0, -0.01, 0], radius: 0.048}
  - {link: "{s}_thigh", ends: [0, 0, -0.03, 0, 0, -0.205], radius: 0.021}
  - {link: "{s}_calf", ends: [0, 0, 0, 0.016, 0, -0.13], radius: 0.013}
  - {link: "{s}_calf", ends: [0.016, 0, -0.13, 0, 0, -0.205], radius: 0.011}
  - {link: "{s}_calf", at: [-0.002, 0, -0.213], radius: 0.022, dark: true}
