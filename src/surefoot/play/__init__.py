"""Using a trained policy: evaluation, video, the viewer and export."""
