# A place that the frame may show. A score is NaN where that stage did not see the place.
int64 place_id
string image
string recording
string label
float64 similarity    # cosine of the global descriptors
float64 dtw_distance  # mean distance along the strips' alignment
float64 votes         # patches that agree on one motion between the two pictures
float64 score         # the stages fused, for this frame alone
float64 belief        # probability of this very place, given the frames so far
