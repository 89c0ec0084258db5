resource "google_service_account" "jobs" {
  account_id = "${var.name}-jobs"
  depends_on = [google_project_service.needed]
}

resource "google_storage_bucket_iam_member" "jobs" {
  for_each = toset(["roles/storage.objectUser", "roles/storage.legacyBucketReader"])
  bucket   = google_storage_bucket.root.name
  role     = each.key
  member   = "serviceAccount:${google_service_account.jobs.email}"
}

resource "google_service_account_iam_member" "jobs" {
  service_account_id = google_service_account.jobs.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "serviceAccount:${var.project}.svc.id.goog[tradewind/tradewind]"
  depends_on         = [google_container_cluster.main] # which creates the identity pool
}

resource "google_service_account" "nodes" {
  account_id = "${var.name}-nodes"
  depends_on = [google_project_service.needed]
}

resource "google_project_iam_member" "nodes" {
  project = var.project
  role    = "roles/container.defaultNodeServiceAccount"
  member  = "serviceAccount:${google_service_account.nodes.email}"
}

resource "google_artifact_registry_repository_iam_member" "nodes" {
  repository = google_artifact_registry_repository.images.name
  location   = local.region
  role       = "roles/artifactregistry.reader"
  member     = "serviceAccount:${google_service_account.nodes.email}"
}
