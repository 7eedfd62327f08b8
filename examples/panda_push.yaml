# uv run train --task examples/panda_push.yaml --terms examples/panda_terms.py task.robot.model=PANDA.xml
about: A Franka Panda pushes a free cube to a point
extends: panda_reach.yaml

boxes:
  cube: {pos: [0.5, 0, 0.03], half: [0.03, 0.03, 0.03], mass: 0.2}

robot:
  pose: {joint2: 0.25, joint4: -2.55, joint6: 2.8}
  groups: {mover: cube}

actions:
  joint_position: {scale: 0.15}

commands:
  goal: {x: [0.58, 0.66], y: [-0.08, 0.08], z: [0.03, 0.03]}

observations:
  actor:
    to_goal: {hand: mover}
    to_cube: {}

events:
  scatter_joints: {add: [-0.02, 0.02]}
  scatter_root: {when: reset, root: cube, x: [0, 0.03], y: [-0.02, 0.02]}

rewards:
  near: {hand: mover, std: 0.1}
  there: {hand: mover}
  touch: {weight: 1}

metrics:
  arrived: {hand: mover}

gate:
  trials:
    reach: {metrics: {arrived: {hand: mover}}}
  limits:
    arrived: {min: 0.8}
