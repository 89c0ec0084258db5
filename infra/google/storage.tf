resource "google_storage_bucket" "root" {
  name                        = var.bucket
  location                    = local.region
  uniform_bucket_level_access = true
  public_access_prevention    = var.public_results ? "inherited" : "enforced"
  depends_on                  = [google_project_service.needed]

  # Lets a page on another site read the results. It grants nothing that the folder does not.
  dynamic "cors" {
    for_each = var.public_results && length(var.cors_origins) > 0 ? [var.cors_origins] : []
    content {
      origin = cors.value
      method = ["GET", "HEAD"]
      # Google allows these in a request too, and Zarr's readers ask for ranges.
      response_header = ["Accept-Ranges", "Content-Length", "Content-Range", "Content-Type", "ETag", "Range"]
      max_age_seconds = 3600
    }
  }
}

# A grant to everyone cannot carry a condition on the prefix, but it can be made on a folder.
resource "google_storage_managed_folder" "results" {
  count         = var.public_results ? 1 : 0
  bucket        = google_storage_bucket.root.name
  name          = "results/"
  force_destroy = true # removes the folder's policy, not its objects
}

resource "google_storage_managed_folder_iam_member" "public" {
  count          = var.public_results ? 1 : 0
  bucket         = google_storage_bucket.root.name
  managed_folder = google_storage_managed_folder.results[0].name
  role           = "roles/storage.objectViewer"
  member         = "allUsers"
}

resource "google_artifact_registry_repository" "images" {
  repository_id = var.name
  location      = local.region
  format        = "DOCKER"
  docker_config {
    immutable_tags = true
  }
  depends_on = [google_project_service.needed]
}
