"""Whether results follow from their inputs."""
