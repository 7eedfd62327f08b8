"""Motion clips: read from the formats that people have, and rebuilt on the robot's own model."""
