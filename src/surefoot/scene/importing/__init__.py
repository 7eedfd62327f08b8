"""Users' own robots: reading an MJCF or URDF, and working out how it stands."""
