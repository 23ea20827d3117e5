//! The only user of rayon.
