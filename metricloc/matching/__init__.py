"""From features to scores: pooling, strip alignment and patch verification."""
