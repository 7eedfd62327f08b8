# uv run train --task examples/panda_reach.yaml --terms examples/panda_terms.py task.robot.model=PANDA.xml
about: A Franka Panda brings its fingertips to a point
episode_seconds: 3

robot:  # no height, so the base is fixed
  model: panda.xml
  pose: {joint2: -0.2, joint4: -2.2, joint6: 2.0, joint7: 0.785}
  motors:
    shoulder: {joints: "joint[1-4]", stiffness: 1000, damping: 80, effort: 87, armature: 0.1}
    wrist: {joints: "joint[5-7]", stiffness: 200, damping: 15, effort: 12, armature: 0.1}
  sites:
    tip: {body: hand, pos: [0, 0, 0.103]}
  groups: {hand: tip}

actions:
  joint_position: {scale: 0.3}

commands:
  goal: {term: point, x: [0.35, 0.6], y: [-0.25, 0.25], z: [0.15, 0.5], every: [10, 10]}

observations:
  actor:
    joint_pos: {}
    joint_vel: {}
    last_action: {}
    goal_position: {}
    to_goal: {}

events:
  scatter_joints: {when: reset}

rewards:
  near: {term: nearness, weight: 3, std: 0.2}
  there: {term: nearness, weight: 3, std: 0.04}
  action_rate: {weight: -0.05}

metrics:
  arrived: {}

gate:
  trials:
    reach: {metrics: {arrived: {within: 0.03}}}
  limits:
    arrived: {min: 0.9}
