"""What the readers share: limits, folders, and the containers that formats come in."""
