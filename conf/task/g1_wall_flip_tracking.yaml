about: Unitree G1 flips off a wall; you supply the clip with task.motion=
extends: g1_motion_tracking
motion: ???
boxes:
  wall: {pos: [0, 1.56, 1], half: [1, 0.05, 1]}  # its near face is at y = 1.51
rewards:
  action_rate: {weight: -0.01}
events:
  push: null
gate:
  trials:
    track:
      metrics:
        flip_rate: {}
    pushed: null
  limits:
    flip_rate: {min: 0.8}
