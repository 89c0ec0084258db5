mock_provider "helm" {}
mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = { name = "projects/example/serviceAccounts/account@example.iam.gserviceaccount.com" }
  }
}

variables {
  project = "example"
  bucket  = "example"
}

run "private_and_idle_by_default" {
  command = plan
  assert {
    condition     = google_storage_bucket.root.public_access_prevention == "enforced" && length(google_storage_managed_folder_iam_member.public) == 0
    error_message = "The bucket is open."
  }
  assert {
    condition     = google_container_node_pool.each["gpu"].autoscaling[0].min_node_count == 0 && google_container_node_pool.each["gpu"].node_config[0].spot
    error_message = "GPUs must be spot, and scale to zero."
  }
}

run "only_results_can_be_opened" {
  command = plan
  variables {
    public_results = true
  }
  assert {
    condition     = google_storage_managed_folder_iam_member.public[0].managed_folder == "results/"
    error_message = "More than results/ is public."
  }
}
