"""From moderators' decisions to a training table, thresholds and a promoted model."""
