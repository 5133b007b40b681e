//! Candidate generators and their scheduling.
