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
  assert {
    condition     = [for pool in google_container_node_pool.each : pool.name if length(pool.node_config[0].taint) > 0] == ["gpu"]
    error_message = "The GPU pool, and no other, must be tainted."
  }
  assert {
    condition     = alltrue([for pool in google_container_node_pool.each : pool.node_config[0].disk_type == "pd-standard"])
    error_message = "The disks would exceed a new project's SSD quota."
  }
  assert {
    condition     = length(google_container_cluster.main.maintenance_policy[0].recurring_window) == 1 && length(google_storage_bucket.root.cors) == 0
    error_message = "There must be a maintenance window, and no CORS on a private bucket."
  }
}

run "on_demand_with_a_server" {
  command = plan
  variables {
    spot_gpus      = false
    prefect_server = true
  }
  assert {
    condition     = !google_container_node_pool.each["gpu"].node_config[0].spot && yamldecode(helm_release.worker.values[0]).server.enabled
    error_message = "An option has no effect."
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
  assert {
    condition     = toset(google_storage_bucket.root.cors[0].method) == toset(["GET", "HEAD"])
    error_message = "Pages on other sites must be able to read, and only to read."
  }
}
