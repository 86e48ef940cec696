"""What runs the engine many times: sizing, forests, thorough search and clusters."""
