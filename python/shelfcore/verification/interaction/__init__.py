"""The paper's interaction network (section III-B): its examples, its training and its verdicts."""
