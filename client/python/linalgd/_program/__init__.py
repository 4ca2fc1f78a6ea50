"""Recording operations as the steps of a program, and running them."""
