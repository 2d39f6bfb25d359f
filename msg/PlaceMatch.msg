# The answer to one camera frame. All three statuses are normal answers.
string MATCH="match"
string AMBIGUOUS="ambiguous"
string NO_MATCH="no_match"

std_msgs/Header header  # the image's own stamp and frame
string image            # the frame's number on its topic, from 0, counting dropped frames

string status
string reason       # why the status is what it is, in one line
float64 confidence  # probability that candidates[0] is right

int64 place_id -1  # the matched place; -1 unless the status is MATCH
string label       # its label, such as "dock 3"

bool has_pose            # only for a match in a map with poses
bool has_heading         # false for a map of positions only, or if places that face apart both fit
string coordinate_frame  # the map's frame: "map", "odom", "utm_30N", ...; empty without poses
geometry_msgs/PoseWithCovariance pose  # the robot's base in coordinate_frame

Candidate[] candidates  # best first, whatever the status; empty only for an unusable frame
Stage[] stages          # in the order in which they ran

float64 latency_ms  # the sum of the stages
float64 age_ms      # from the image's arrival at the node to this message, waiting included
