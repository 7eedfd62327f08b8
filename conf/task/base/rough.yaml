# Added to a walking task: ten levels of slopes, noise and stairs, and a scan of the ground.
terrain: {levels: 10}
commands:
  twist: {every: [5, 10], standing: 0.08}
observations:
  actor:
    height_scan: {noise: 0.02}
events:
  place_on_terrain: {when: reset}
terminations:
  left_tile: {}
curricula:
  terrain_levels: {}
metrics:
  terrain_level: {}
gate:
  trials:
    walk: {set: {events.place_on_terrain.first: [0, 4]}}
    pushed: {set: {events.place_on_terrain.first: [0, 4]}}
play:
  events.place_on_terrain.first: [4, 4]
