"""What is wrong with a policy: how its episodes end, its worst decisions, and what no test sees."""
