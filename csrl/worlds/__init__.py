"""What a learner may ask of a domain, and the simulation of any world that Python steps."""
