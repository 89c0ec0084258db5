"""Write-once datasets, artifacts and releases under one root."""
