"""What a run leaves behind and shows: folders, checkpoints, metrics and the live panel."""
