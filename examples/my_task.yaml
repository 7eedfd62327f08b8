extends: go2_joystick_flat
rewards: {feet_apart: {weight: 0.5, width: 0.25}}
