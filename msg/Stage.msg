# One step of a frame's way: decode, encode, retrieve, rerank, verify or track.
string name
float64 duration_ms
int64[] ranking  # the best place ids after this stage; empty for a stage that ranks nothing
